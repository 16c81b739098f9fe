//! What a task is called in failures and events.

use std::borrow::Cow;

/// A task's name, and perhaps its arguments. Each kind of label is its own type, so that an unnamed
/// task or a proxied method carries no extra bytes through the queue. An `Option<Cow<str>>` would
/// add three words to every task, which is all the space in a queue slot.
#[doc(hidden)]
pub trait Label: Send + 'static {
    fn name(&self) -> Option<&str>;

    fn arguments(&self) -> Option<&str> {
        None
    }
}

impl Label for () {
    fn name(&self) -> Option<&str> {
        None
    }
}

impl Label for Cow<'static, str> {
    fn name(&self) -> Option<&str> {
        Some(self)
    }
}

/// A proxied method. The closure that returns its name has no size.
#[doc(hidden)]
pub struct Method<F>(pub F);

impl<F: Fn() -> &'static str + Send + 'static> Label for Method<F> {
    fn name(&self) -> Option<&str> {
        Some(self.0())
    }
}

/// A label and its formatted arguments.
impl<L: Label> Label for (L, String) {
    fn name(&self) -> Option<&str> {
        self.0.name()
    }

    fn arguments(&self) -> Option<&str> {
        Some(&self.1)
    }
}
