//! What can be submitted: closures and futures, plain or wrapped by [`fallible`], [`named`] and
//! [`deadline`].

use std::borrow::Cow;
use std::convert::Infallible;
use std::time::Duration;

use futures_util::FutureExt;

use super::handle::Task;
use super::label::{Label, Nested};
use crate::hooks::BoxError;
use crate::raw::KnownSend;

/// A closure, perhaps wrapped by [`fallible`] and then by [`named`] or [`deadline`].
#[diagnostic::on_unimplemented(
    note = "submit a `FnOnce() -> T + Send + 'static`; a future goes to `submit_async`"
)]
pub trait Work: Send + 'static {
    /// What the handle yields.
    type Output: Send + 'static;
    /// What [`TaskError::Failed`](crate::TaskError::Failed) holds.
    type Error: Into<BoxError> + Send + 'static;

    #[doc(hidden)]
    fn name(&self) -> Option<&str> {
        None
    }

    /// Removes the wrappers. What is left is a label, and a body that always returns a `Result`.
    #[doc(hidden)]
    fn into_parts(self) -> (impl Label, impl Body<Self::Output, Self::Error>);

    /// The same for large work, which stays in a box until it runs.
    #[doc(hidden)]
    fn into_boxed_parts(self: Box<Self>) -> (impl Label, impl Body<Self::Output, Self::Error>);
}

/// A future, perhaps wrapped by [`fallible`] and then by [`named`] or [`deadline`].
#[diagnostic::on_unimplemented(
    note = "submit a `Future + Send + 'static`; a closure goes to `submit`"
)]
pub trait AsyncWork: Send + 'static {
    /// What the handle yields.
    type Output: Send + 'static;
    /// What [`TaskError::Failed`](crate::TaskError::Failed) holds.
    type Error: Into<BoxError> + Send + 'static;

    #[doc(hidden)]
    fn name(&self) -> Option<&str> {
        None
    }

    /// Removes the wrappers. What is left is a label, and a body that always yields a `Result`.
    #[doc(hidden)]
    fn into_parts(self) -> (impl Label, impl AsyncBody<Self::Output, Self::Error>);

    /// The same for large work, which stays in a box because a debug build copies it at every move.
    #[doc(hidden)]
    fn into_boxed_parts(self: Box<Self>)
    -> (impl Label, impl AsyncBody<Self::Output, Self::Error>);
}

/// A short name for the bounds on a task's closure.
#[doc(hidden)]
pub trait Body<T, E>: FnOnce() -> Result<T, E> + Send + 'static {}
impl<T, E, F: FnOnce() -> Result<T, E> + Send + 'static> Body<T, E> for F {}

/// A short name for the bounds on a task's future.
#[doc(hidden)]
pub trait AsyncBody<T, E>: Future<Output = Result<T, E>> + Send + 'static {}
impl<T, E, F: Future<Output = Result<T, E>> + Send + 'static> AsyncBody<T, E> for F {}

impl<F: FnOnce() -> T + Send + 'static, T: Send + 'static> Work for F {
    type Output = T;
    type Error = Infallible;

    #[inline]
    fn into_parts(self) -> (impl Label, impl Body<T, Infallible>) {
        ((), move || Ok(self()))
    }

    fn into_boxed_parts(self: Box<Self>) -> (impl Label, impl Body<T, Infallible>) {
        ((), move || Ok(self()))
    }
}

impl<F: Future<Output: Send + 'static> + Send + 'static> AsyncWork for F {
    type Output = F::Output;
    type Error = Infallible;

    fn into_parts(self) -> (impl Label, impl AsyncBody<F::Output, Infallible>) {
        ((), KnownSend::new(self).map(Ok))
    }

    fn into_boxed_parts(self: Box<Self>) -> (impl Label, impl AsyncBody<F::Output, Infallible>) {
        ((), KnownSend::new(Box::into_pin(self)).map(Ok))
    }
}

/// Work whose `Err` is a failure. Made by [`fallible`].
#[derive(Debug)]
pub struct Fallible<W>(pub W);

/// Marks a closure or future that returns a `Result`, so that its `Err` counts as a failure and
/// is never lost. Without the mark, a `Result` is a value like any other.
///
/// ```
/// # use bounded_executor::{Executor, TaskError, fallible};
/// # let pool = Executor::builder("parse").build()?;
/// let task = pool.submit(fallible(|| "x".parse::<u32>()))?;
/// assert!(matches!(task.join(), Err(TaskError::Failed(_))));
/// # Ok::<(), anyhow::Error>(())
/// ```
pub fn fallible<W>(work: W) -> Fallible<W> {
    Fallible(work)
}

impl<F, T, E> Work for Fallible<F>
where
    F: FnOnce() -> Result<T, E> + Send + 'static,
    T: Send + 'static,
    E: Into<BoxError> + Send + 'static,
{
    type Output = T;
    type Error = E;

    #[inline]
    fn into_parts(self) -> (impl Label, impl Body<T, E>) {
        ((), self.0)
    }

    fn into_boxed_parts(self: Box<Self>) -> (impl Label, impl Body<T, E>) {
        ((), Box::new(self.0))
    }
}

impl<F, T, E> AsyncWork for Fallible<F>
where
    F: Future<Output = Result<T, E>> + Send + 'static,
    T: Send + 'static,
    E: Into<BoxError> + Send + 'static,
{
    type Output = T;
    type Error = E;

    fn into_parts(self) -> (impl Label, impl AsyncBody<T, E>) {
        ((), KnownSend::new(self.0))
    }

    fn into_boxed_parts(self: Box<Self>) -> (impl Label, impl AsyncBody<T, E>) {
        ((), KnownSend::new(Box::pin(self.0)))
    }
}

/// Work with a name, made by [`named`]. With another `L`, it is a [`Deadline`].
#[derive(Debug)]
pub struct Named<W, L = Cow<'static, str>> {
    /// The work itself.
    pub work: W,
    label: L,
}

/// Gives work a name, which [`Failure`](crate::Failure)s and [`Event`](crate::Event)s show.
pub fn named<W>(name: impl Into<Cow<'static, str>>, work: W) -> Named<W> {
    labelled(name.into(), work)
}

/// Work with a deadline. Made by [`deadline`].
pub type Deadline<W> = Named<W, Duration>;

/// Gives a closure or future `limit` to end in, counted in real time from its submission.
///
/// At the deadline its handle yields [`TaskError::TimedOut`](crate::TaskError::TimedOut), or with
/// no handle the failure handler gets a [`TimedOut`](crate::TimedOut). Neither waits for the body:
///
/// - A queued task never starts. Like a cancelled one, it fills its slot until a worker reaches it.
/// - A running future is dropped as soon as it is not being polled.
/// - A running closure cannot be interrupted. It sees [`stop_requested`](crate::stop_requested),
///   and holds its thread until it returns, which under caller-runs is the submitter's. Its value
///   is then dropped, and an error or panic goes to the failure handler.
///
/// One more thread keeps an executor's deadlines while it has any, so no runtime is needed. That
/// thread calls the failure handler and observers for a timeout: a slow one delays the next timeout.
///
/// ```
/// # use std::time::Duration;
/// # use bounded_executor::{Executor, TaskError, deadline, stop_requested};
/// # let pool = Executor::builder("search").build()?;
/// let search = || while !stop_requested() { /* try the next candidate */ };
/// let task = pool.submit(deadline(Duration::from_millis(10), search))?;
/// assert!(matches!(task.join(), Err(TaskError::TimedOut(_))));
/// # Ok::<(), anyhow::Error>(())
/// ```
pub fn deadline<W>(limit: Duration, work: W) -> Deadline<W> {
    labelled(limit, work)
}

#[doc(hidden)]
#[inline]
pub fn labelled<W, L>(label: L, work: W) -> Named<W, L> {
    Named { work, label }
}

impl<W: Work, L: Label> Work for Named<W, L> {
    type Output = W::Output;
    type Error = W::Error;

    fn name(&self) -> Option<&str> {
        self.label.name().or_else(|| self.work.name())
    }

    #[inline]
    fn into_parts(self) -> (impl Label, impl Body<W::Output, W::Error>) {
        let (inner, body) = self.work.into_parts();
        (Nested(self.label, inner), body)
    }

    fn into_boxed_parts(self: Box<Self>) -> (impl Label, impl Body<W::Output, W::Error>) {
        let (inner, body) = Box::new(self.work).into_boxed_parts();
        (Nested(self.label, inner), body)
    }
}

impl<W: AsyncWork, L: Label> AsyncWork for Named<W, L> {
    type Output = W::Output;
    type Error = W::Error;

    fn name(&self) -> Option<&str> {
        self.label.name().or_else(|| self.work.name())
    }

    fn into_parts(self) -> (impl Label, impl AsyncBody<W::Output, W::Error>) {
        let (inner, body) = self.work.into_parts();
        (Nested(self.label, inner), body)
    }

    fn into_boxed_parts(self: Box<Self>) -> (impl Label, impl AsyncBody<W::Output, W::Error>) {
        let (inner, body) = Box::new(self.work).into_boxed_parts();
        (Nested(self.label, inner), body)
    }
}

/// `Task<T, E>`, for `R` = `Result<T, E>` under any alias. A proxied method returns it.
pub type FallibleTask<R> = Task<<R as Split>::Ok, <R as Split>::Err>;

#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `std::result::Result`",
    note = "write `#[submit(infallible)]` to treat it as a plain value"
)]
/// Names the two halves of a `Result`, for a macro that sees only an alias of it.
pub trait Split {
    type Ok;
    type Err;
}

impl<T, E> Split for Result<T, E> {
    type Ok = T;
    type Err = E;
}
