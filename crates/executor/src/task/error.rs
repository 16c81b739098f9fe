//! The error that a handle yields.

use std::any::Any;
use std::convert::Infallible;
use std::error::Error;
use std::fmt;
use std::time::Duration;

use super::deadlock::Deadlock;
use crate::hooks::{BoxError, Outcome};
use crate::raw::Dismissal;
use crate::sync::panic::Panic;

/// Why an accepted task gave no value.
///
/// Its [`source`](Error::source) is the panic, or the work's error if that is an `anyhow::Error`, a
/// [`BoxError`] or an `io::Error`. For any other type, [`boxed`](Self::boxed) makes it one.
#[derive(Debug)]
#[non_exhaustive]
pub enum TaskError<E = Infallible> {
    /// The work returned this error.
    Failed(E),
    /// The work, or a decorator before it, panicked.
    Panicked(Panic),
    /// It was cancelled before it started.
    Cancelled,
    /// The discard or discard-oldest policy dropped it before it started.
    Discarded,
    /// The executor was stopped before the task started, or the tokio runtime that it needed was
    /// dropped or could start no thread for it. A future may have run in part. Also, the
    /// system could start no thread to keep the task's deadline.
    Abandoned,
    /// It passed its [`deadline`](crate::deadline). A body that had started may still be running.
    TimedOut(TimedOut),
    /// [`join`](crate::Task::join) gave up, because waiting kept the task from ending. The task may
    /// still run.
    Deadlock(Deadlock),
}

/// A task passed its [`deadline`](crate::deadline). The failure handler gets this as the error in a
/// [`Cause::Error`](crate::Cause::Error).
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error(
    "the task did not {} within its deadline of {limit:?}",
    if *.started { "finish" } else { "start" }
)]
#[non_exhaustive]
pub struct TimedOut {
    /// The time that it was given.
    pub limit: Duration,
    /// Whether its body had started. If not, it never will.
    pub started: bool,
}

impl<E> TaskError<E> {
    /// How the task ended, as events and counters name it. `None` for a
    /// [`Deadlock`](Self::Deadlock), after which the task may still run.
    ///
    /// ```
    /// # use bounded_executor::{Executor, Outcome, fallible};
    /// # let pool = Executor::builder("parse").build()?;
    /// let error = pool.submit(fallible(|| "x".parse::<u32>()))?.join().unwrap_err();
    /// assert_eq!(error.outcome().map(Outcome::as_str), Some("failed"));
    /// # Ok::<(), anyhow::Error>(())
    /// ```
    pub fn outcome(&self) -> Option<Outcome> {
        match self {
            Self::Failed(_) | Self::Panicked(_) => Some(Outcome::Failed),
            Self::Cancelled => Some(Outcome::Cancelled),
            Self::Discarded => Some(Outcome::Discarded),
            Self::Abandoned => Some(Outcome::Abandoned),
            Self::TimedOut(_) => Some(Outcome::TimedOut),
            Self::Deadlock(_) => None,
        }
    }
}

impl<E: fmt::Display> fmt::Display for TaskError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(error) => write!(f, "the task failed: {error:#}"),
            Self::Panicked(panic) => write!(f, "the task {panic}"),
            Self::Cancelled => f.write_str("the task was cancelled before it started"),
            Self::Discarded => f.write_str("the task was discarded because its executor was full"),
            Self::Abandoned => {
                f.write_str("the task was abandoned because its executor or its runtime stopped")
            }
            Self::TimedOut(timed_out) => timed_out.fmt(f),
            Self::Deadlock(deadlock) => deadlock.fmt(f),
        }
    }
}

impl<E: Into<BoxError>> TaskError<E> {
    /// Boxes the work's error, so that it is the [`source`](Error::source) whatever its type.
    pub fn boxed(self) -> TaskError<BoxError> {
        match self {
            Self::Failed(error) => TaskError::Failed(error.into()),
            Self::Panicked(panic) => TaskError::Panicked(panic),
            Self::Cancelled => TaskError::Cancelled,
            Self::Discarded => TaskError::Discarded,
            Self::Abandoned => TaskError::Abandoned,
            Self::TimedOut(timed_out) => TaskError::TimedOut(timed_out),
            Self::Deadlock(deadlock) => TaskError::Deadlock(deadlock),
        }
    }
}

impl<E: fmt::Debug + fmt::Display + 'static> Error for TaskError<E> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Failed(error) => as_error(error),
            Self::Panicked(panic) => Some(panic),
            _ => None,
        }
    }
}

/// Views a task's error as a `dyn Error`, if it is of a known type. A bound of `E: Error` would
/// exclude `anyhow::Error`, `BoxError` and `String`, and Rust allows no second impl for them. So
/// the types are told apart at run time.
fn as_error(error: &dyn Any) -> Option<&(dyn Error + 'static)> {
    if let Some(error) = error.downcast_ref::<anyhow::Error>() {
        Some(&**error)
    } else if let Some(error) = error.downcast_ref::<BoxError>() {
        Some(&**error)
    } else {
        Some(error.downcast_ref::<std::io::Error>()?)
    }
}

impl<E> From<Dismissal> for TaskError<E> {
    fn from(why: Dismissal) -> Self {
        match why {
            Dismissal::Cancelled => Self::Cancelled,
            Dismissal::Discarded => Self::Discarded,
            Dismissal::Abandoned => Self::Abandoned,
        }
    }
}
