use std::thread::Thread;
use std::time::{Duration, Instant};

use crate::task_error::Dismissal;

pub(crate) type Observer = Box<dyn Fn(&Event<'_>) + Send + Sync>;

/// One moment of one task, passed to [`Builder::observer`](crate::Builder::observer).
///
/// Every task has one `Submitted`, at most one `Started` and one `Ended`, in that order.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Event<'a> {
    /// The executor's name.
    pub executor: &'a str,
    /// Numbers the executor's tasks from 1.
    pub id: u64,
    /// The proxied method, or the name given with [`named`](crate::named).
    pub name: Option<&'a str>,
    /// What happened.
    pub moment: Moment,
    /// When it happened.
    pub at: Instant,
    /// The time since this task's previous event: its wait, at the start, and its run, at the end.
    pub since_previous: Duration,
}

impl Event<'_> {
    /// The thread that it happened on. Observers are called there, so ask inside the observer.
    pub fn thread(&self) -> Thread {
        std::thread::current()
    }
}

/// The three moments of a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    /// It is being offered, and has not been admitted yet.
    Submitted,
    /// Its body is about to run.
    Started,
    /// It has its outcome. Its handle resolves afterwards.
    Ended(Outcome),
}

/// How a submission ended. Each one is a counter in the [`Snapshot`](crate::Snapshot).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// The body returned a value.
    Succeeded,
    /// The body returned an error or panicked.
    Failed,
    /// The caller got a [`Rejected`](crate::Rejected).
    Refused,
    /// A discarding policy dropped it.
    Discarded,
    /// It was cancelled before it started, or its caller stopped awaiting a caller-run future.
    Cancelled,
    /// The executor stopped first.
    Abandoned,
}

impl Outcome {
    /// The outcome in lower case, as the metrics label it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Refused => "refused",
            Self::Discarded => "discarded",
            Self::Cancelled => "cancelled",
            Self::Abandoned => "abandoned",
        }
    }
}

impl From<Dismissal> for Outcome {
    fn from(why: Dismissal) -> Self {
        match why {
            Dismissal::Cancelled => Self::Cancelled,
            Dismissal::Discarded => Self::Discarded,
            Dismissal::Abandoned => Self::Abandoned,
        }
    }
}
