//! What observers are told about each task.

use std::io;
use std::thread::Thread;
use std::time::{Duration, Instant};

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
    /// What admission decided. Present on [`Moment::Submitted`], and only there.
    pub placement: Option<Placement>,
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
#[non_exhaustive]
pub enum Moment {
    /// It was offered, and admission has decided where it goes: see [`Event::placement`].
    Submitted,
    /// Its body is about to run.
    Started,
    /// It has its outcome. Its handle resolves afterwards, unless the body outlasted its deadline.
    Ended(Outcome),
}

/// Where admission sent a task, and how full that left the executor.
///
/// The counts include the task itself if it got a place. They are read just after the decision,
/// so they also include what other threads submitted or finished in that instant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Placement {
    /// Where the task went.
    pub route: Route,
    /// Threads in the pool.
    pub threads: usize,
    /// Tasks that are running or about to start, other than on their callers.
    pub busy: usize,
    /// Filled queue slots, as in [`Snapshot::queue_len`](crate::Snapshot::queue_len).
    pub queue_len: usize,
}

/// Where admission sent a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// A new thread, because the pool was below its core size.
    CoreThread,
    /// A new thread, because the core size is zero and the pool had no thread at all.
    FirstThread,
    /// A thread that had nothing to do.
    IdleThread,
    /// The queue, because every thread was busy.
    Queue,
    /// A new thread above the core size, because the queue was full.
    ExtraThread,
    /// A new thread of a [`thread_per_task`](crate::Builder::thread_per_task) executor.
    OwnThread,
    /// The runtime of a [`tokio_tasks`](crate::Builder::tokio_tasks) executor.
    Tokio,
    /// The submitting thread, under the caller-runs policy.
    Caller,
    /// The queue, in place of its oldest task. That one ends as discarded on the submitting thread,
    /// unless it had been cancelled.
    EvictingOldest,
    /// Nowhere: a discarding policy dropped it.
    Discarded,
    /// Back to the caller, as a [`Rejected`](crate::Rejected).
    Refused(Reason),
}

/// Why a submission was turned away.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// Every thread is busy, the queue is full, and the policy is abort.
    Full,
    /// The executor has been shut down. Every policy refuses then.
    ShutDown,
    /// A wait for room ran out of time.
    TimedOut,
    /// The task needed a new thread, and the operating system could not start one.
    NoThread(io::ErrorKind),
}

/// How a submission ended. Each one is a counter in the [`Snapshot`](crate::Snapshot).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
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
    /// The executor stopped first, or the tokio runtime that the task needed did.
    Abandoned,
    /// It passed its [`deadline`](crate::deadline).
    TimedOut,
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
            Self::TimedOut => "timed_out",
        }
    }
}
