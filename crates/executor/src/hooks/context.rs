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

use std::any::Any;
use std::cell::RefCell;
use std::{mem, ptr};

use tracing::dispatcher::{get_default, with_default};

use crate::sync::panic::contain;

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

/// Carries the current `tracing` span and subscriber. The failure handler runs inside them too.
#[derive(Debug, Clone, Copy)]
pub struct CurrentSpan;

/// What [`CurrentSpan`] captures.
#[derive(Debug, Clone)]
pub struct SpanContext {
    span: tracing::Span,
    subscriber: tracing::Dispatch,
    origin: Origin,
}

/// Where a span was captured: an address that identifies the thread, and the address of its current
/// subscriber. If two different threads have the same subscriber address, it is the global
/// subscriber.
#[derive(Debug, Clone)]
struct Origin {
    thread: usize,
    subscriber: usize,
}

impl Origin {
    fn here() -> Self {
        thread_local!(static THREAD: u8 = const { 0 });
        Self {
            thread: THREAD.with(|marker| ptr::from_ref(marker).addr()),
            subscriber: get_default(|subscriber| ptr::from_ref(subscriber).addr()),
        }
    }
}

impl Decorator for CurrentSpan {
    type Context = SpanContext;

    fn capture(&self) -> SpanContext {
        SpanContext {
            span: tracing::Span::current(),
            subscriber: get_default(Clone::clone),
            origin: Origin::here(),
        }
    }

    fn within(
        &self,
        SpanContext {
            span,
            subscriber,
            origin,
        }: &mut SpanContext,
        body: &mut dyn FnMut(),
    ) {
        // Installing a subscriber slows every thread's logging while it lasts, so skip the global
        // one.
        let here = Origin::here();
        if here.subscriber == origin.subscriber && here.thread != origin.thread {
            span.in_scope(body);
        } else {
            with_default(subscriber, || span.in_scope(body));
        }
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

/// A task's contexts, one for each decorator, as a linked list with the outermost first. Each link
/// is a `(D::Context, Contexts)`, whose type only its own decorator knows.
pub(crate) type Contexts = Option<Box<dyn Any + Send>>;

/// A [`Decorator`] with its context's type erased, so that an executor can keep different ones in
/// one list. In each method, the first link of the contexts is this decorator's own.
pub(crate) trait ErasedDecorator: Send + Sync {
    /// Captures a context, and puts it in front of `inner`.
    fn capture_around(&self, inner: Contexts) -> Contexts;
    /// Installs the outermost context, and calls `body` with the others.
    fn within(&self, contexts: &mut Contexts, body: &mut dyn FnMut(&mut Contexts));
    /// The outermost context, and the others.
    fn split<'a>(&self, contexts: &'a Contexts) -> Option<(&'a dyn Any, &'a Contexts)>;
    /// Drops the outermost context, and returns the others.
    fn drop_outermost(&self, contexts: Contexts) -> Contexts;
}

const IN_ORDER: &str = "contexts are unwrapped in the order of their decorators";

impl<D: Decorator> ErasedDecorator for D {
    fn capture_around(&self, inner: Contexts) -> Contexts {
        Some(Box::new((self.capture(), inner)))
    }

    fn within(&self, contexts: &mut Contexts, body: &mut dyn FnMut(&mut Contexts)) {
        let (own, inner) = contexts
            .as_mut()
            .and_then(|link| link.downcast_mut::<(D::Context, Contexts)>())
            .expect(IN_ORDER);
        Decorator::within(self, own, &mut || body(inner));
    }

    fn split<'a>(&self, contexts: &'a Contexts) -> Option<(&'a dyn Any, &'a Contexts)> {
        let (own, inner) = contexts
            .as_ref()?
            .downcast_ref::<(D::Context, Contexts)>()
            .expect(IN_ORDER);
        Some((own, inner))
    }

    fn drop_outermost(&self, contexts: Contexts) -> Contexts {
        let (own, inner) = *contexts?
            .downcast::<(D::Context, Contexts)>()
            .expect(IN_ORDER);
        contain(|| drop(own));
        inner
    }
}
