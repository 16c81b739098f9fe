//! Carries context from the submitter to the task.
//!
//! A worker is another thread, so it sees none of the caller's thread-locals, task-locals or
//! spans. A [`Decorator`] captures one of them at submission, installs it around the body and
//! puts back what was there before, which matters when the task runs on its caller.
//!
//! ```
//! use std::cell::RefCell;
//! use bounded_executor::{Executor, context::{CurrentSpan, ThreadLocal}};
//!
//! thread_local!(static TENANT: RefCell<Option<String>> = const { RefCell::new(None) });
//!
//! let pool = Executor::builder("orders")
//!     .decorator(CurrentSpan)
//!     .decorator(ThreadLocal(&TENANT))
//!     .build()?;
//! TENANT.set(Some("acme".into()));
//! let seen = pool.submit(|| TENANT.with_borrow(Clone::clone))?.join()?;
//! assert_eq!(seen.as_deref(), Some("acme"));
//! # Ok::<(), anyhow::Error>(())
//! ```

use std::cell::RefCell;
use std::mem;
use std::sync::Arc;

/// Captures context on the submitting thread and installs it around the task.
///
/// If `capture` panics, or `within` does before the body has run, the task fails with that panic.
/// A panic after the body goes to the failure handler, and the task keeps its result.
pub trait Decorator: Send + Sync + 'static {
    /// What travels with the task.
    type Context: Send + 'static;

    /// Runs on the submitting thread, before admission.
    fn capture(&self) -> Self::Context;

    /// Installs the context, calls `body`, and restores what was there. `body` never unwinds.
    ///
    /// This runs once for a task on a worker. A future that shares its thread with others (on its
    /// caller, or as a tokio task) gets one call for each poll.
    fn within(&self, context: &mut Self::Context, body: &mut dyn FnMut());
}

/// Carries the current `tracing` span and subscriber.
#[derive(Debug, Clone, Copy)]
pub struct CurrentSpan;

impl Decorator for CurrentSpan {
    type Context = (tracing::Dispatch, tracing::Span);

    fn capture(&self) -> Self::Context {
        (
            tracing::dispatcher::get_default(Clone::clone),
            tracing::Span::current(),
        )
    }

    fn within(&self, (subscriber, span): &mut Self::Context, body: &mut dyn FnMut()) {
        tracing::dispatcher::with_default(subscriber, || span.in_scope(body));
    }
}

/// Carries a clone of a thread-local's value.
#[derive(Debug)]
pub struct ThreadLocal<T: 'static>(pub &'static std::thread::LocalKey<RefCell<T>>);

impl<T: Clone + Send> Decorator for ThreadLocal<T> {
    type Context = T;

    fn capture(&self) -> T {
        self.0.with_borrow(T::clone)
    }

    fn within(&self, context: &mut T, body: &mut dyn FnMut()) {
        self.0.with_borrow_mut(|local| mem::swap(local, context));
        body();
        self.0.with_borrow_mut(|local| mem::swap(local, context));
    }
}

/// Carries a clone of a tokio task-local's value, if the submitter has one.
#[derive(Debug)]
pub struct TaskLocal<T: 'static>(pub &'static tokio::task::LocalKey<T>);

impl<T: Clone + Send> Decorator for TaskLocal<T> {
    type Context = Option<T>;

    fn capture(&self) -> Option<T> {
        self.0.try_with(T::clone).ok()
    }

    fn within(&self, context: &mut Option<T>, body: &mut dyn FnMut()) {
        match context {
            Some(value) => self.0.sync_scope(value.clone(), body),
            None => body(),
        }
    }
}

/// A context together with the decorator that can install it.
pub(crate) trait Captured: Send {
    fn within(&mut self, body: &mut dyn FnMut());
}

impl<D: Decorator> Captured for (Arc<D>, D::Context) {
    fn within(&mut self, body: &mut dyn FnMut()) {
        self.0.within(&mut self.1, body);
    }
}

pub(crate) type Capture = Box<dyn Fn() -> Box<dyn Captured> + Send + Sync>;

pub(crate) fn erase(decorator: impl Decorator) -> Capture {
    let decorator = Arc::new(decorator);
    Box::new(move || Box::new((Arc::clone(&decorator), decorator.capture())))
}
