//! An executor, wherever it is defined.

use crate::config::Origin;
use crate::limit::Limit;
use crate::settled::{Sourced, Unknown};

/// Something that `@Async` methods can run on.
#[derive(Debug, Clone, PartialEq)]
pub struct Executor {
    /// The bean's name, or `asyncConfigurer` or `fallback`, which are no beans.
    pub name: String,
    /// How it runs a task.
    pub kind: Kind,
    /// Where it is defined. Boot's own and Spring's fallback have [`Origin::Default`].
    pub origin: Origin,
}

/// How an executor runs a task.
#[derive(Debug, Clone, PartialEq)]
pub enum Kind {
    /// On one of a pool's threads.
    Pool(Pool),
    /// On a scheduler, which is a pool of a fixed size whose queue has no bound.
    Scheduler(Pool),
    /// On a new thread. Callers wait at the concurrency limit, if there is one.
    ThreadPerTask(Sourced<Limit<i32>>),
    /// On a new virtual thread, with the same kind of limit.
    Virtual(Sourced<Limit<i32>>),
    /// On the caller's thread.
    Synchronous,
    /// The source does not say.
    Unknown(Unknown),
}

/// The settings of a `ThreadPoolExecutor`.
#[derive(Debug, Clone, PartialEq)]
pub struct Pool {
    /// How many threads start before any task is queued.
    pub core: Sourced<Limit<i32>>,
    /// How far the pool grows once the queue is full.
    pub max: Sourced<Limit<i32>>,
    /// The queue's capacity. With 0, tasks go straight to a thread.
    pub queue: Sourced<Limit<i32>>,
    /// What happens to a task when the pool is full.
    pub policy: Sourced<Policy>,
    /// How long an idle thread stays, in milliseconds.
    pub keep_alive_ms: Sourced<i64>,
    /// Whether idle core threads end too.
    pub core_timeout: Sourced<bool>,
}

/// What a full pool does with a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    /// Throws to the caller.
    Abort,
    /// Runs it on the caller's thread.
    CallerRuns,
    /// Drops it.
    Discard,
    /// Drops the oldest queued task in its place.
    DiscardOldest,
    /// Calls a handler of the project's own.
    Custom,
}

impl Kind {
    /// Its name in reports.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Pool(_) => "pool",
            Self::Scheduler(_) => "scheduler",
            Self::ThreadPerTask(_) => "thread-per-task",
            Self::Virtual(_) => "virtual",
            Self::Synchronous => "synchronous",
            Self::Unknown(_) => "unknown",
        }
    }

    /// The settings of a pool or a scheduler.
    pub fn pool(&self) -> Option<&Pool> {
        match self {
            Self::Pool(pool) | Self::Scheduler(pool) => Some(pool),
            _ => None,
        }
    }
}

impl Policy {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Abort => "abort",
            Self::CallerRuns => "caller-runs",
            Self::Discard => "discard",
            Self::DiscardOldest => "discard-oldest",
            Self::Custom => "custom",
        }
    }
}

impl Pool {
    /// One of which nothing is known.
    pub fn unknown(why: &Unknown) -> Self {
        Self {
            core: Sourced::unknown(why, Origin::Default),
            max: Sourced::unknown(why, Origin::Default),
            queue: Sourced::unknown(why, Origin::Default),
            policy: Sourced::unknown(why, Origin::Default),
            keep_alive_ms: Sourced::unknown(why, Origin::Default),
            core_timeout: Sourced::unknown(why, Origin::Default),
        }
    }

    /// The most threads that it ever has, if that is known. A queue with no bound never fills, so
    /// such a pool stays at its core size, or at one thread.
    pub fn most_threads(&self) -> Option<Limit<i32>> {
        match self.queue.known()? {
            Limit::Unbounded => Some(self.core.known()?.max(Limit::AtMost(1))),
            Limit::AtMost(_) => self.max.known(),
        }
    }
}
