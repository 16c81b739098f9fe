use std::convert::Infallible;
use std::fmt;

use crate::panic::Panic;

/// Why an accepted task gave no value.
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
    /// The executor was stopped before the task started, or the tokio runtime that it was
    /// spawned on shut down or could start no thread for it.
    Abandoned,
}

impl<E: fmt::Display> fmt::Display for TaskError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(error) => write!(f, "the task failed: {error:#}"),
            Self::Panicked(panic) => write!(f, "the task {panic}"),
            Self::Cancelled => f.write_str("the task was cancelled before it started"),
            Self::Discarded => f.write_str("the task was discarded because its executor was full"),
            Self::Abandoned => f.write_str("the task was abandoned because its executor stopped"),
        }
    }
}

// `E: Error` would shut out `anyhow::Error`, so the cause is printed and is not a `source`.
impl<E: fmt::Debug + fmt::Display> std::error::Error for TaskError<E> {}

/// The ways in which an accepted task ends without a result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dismissal {
    Cancelled,
    Discarded,
    Abandoned,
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
