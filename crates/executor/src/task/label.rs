//! What a task is called in failures and events, and how long it may take.

use std::borrow::Cow;
use std::time::Duration;

/// A task's name, and perhaps its arguments. Each kind of label is its own type, so that an unnamed
/// task or a proxied method carries no extra bytes through the queue. An `Option<Cow<str>>` would
/// add three words to every task, which is all the space in a queue slot.
#[doc(hidden)]
pub trait Label: Send + 'static {
    /// A constant, so that the code for deadlines is not even compiled for other tasks.
    const HAS_DEADLINE: bool = false;

    fn name(&self) -> Option<&str>;

    fn time_limit(&self) -> Duration {
        Duration::MAX
    }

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

/// A deadline, as the time from submission.
impl Label for Duration {
    const HAS_DEADLINE: bool = true;

    fn name(&self) -> Option<&str> {
        None
    }

    fn time_limit(&self) -> Duration {
        *self
    }
}

/// A wrapper's label, and that of the work inside it. The outer name and the earlier deadline count.
pub(super) struct Nested<Outer, Inner>(pub(super) Outer, pub(super) Inner);

impl<Outer: Label, Inner: Label> Label for Nested<Outer, Inner> {
    const HAS_DEADLINE: bool = Outer::HAS_DEADLINE || Inner::HAS_DEADLINE;

    fn name(&self) -> Option<&str> {
        self.0.name().or_else(|| self.1.name())
    }

    fn time_limit(&self) -> Duration {
        self.0.time_limit().min(self.1.time_limit())
    }

    fn arguments(&self) -> Option<&str> {
        self.0.arguments().or_else(|| self.1.arguments())
    }
}

/// A copy of a label's text, for a report that may be made when the task is gone.
pub(super) struct OwnedLabel {
    pub(super) name: Option<String>,
    pub(super) arguments: Option<String>,
}

impl OwnedLabel {
    pub(super) fn of(label: &impl Label) -> Self {
        Self {
            name: label.name().map(Into::into),
            arguments: label.arguments().map(Into::into),
        }
    }
}

impl Label for OwnedLabel {
    fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    fn arguments(&self) -> Option<&str> {
        self.arguments.as_deref()
    }
}
