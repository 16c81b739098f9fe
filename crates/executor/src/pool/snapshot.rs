//! What an executor reports about itself.

use std::fmt;
use std::time::Duration;

use super::settings::{Capacity, Policy};

/// An executor's settings and counters. They are read one after another, so they are exact when
/// the executor is [at rest](crate::Executor::wait_at_rest), and close otherwise.
///
/// A task counts once, and its first outcome is final: see [`balances`](Self::balances).
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Snapshot {
    /// The core size.
    pub core: usize,
    /// The maximum size, or the concurrency limit of an executor that is not a pool.
    pub max: usize,
    /// The queue's capacity.
    pub queue: Capacity,
    /// What happens when it is full.
    pub policy: Policy,
    /// How long a thread above the core size may idle.
    pub keep_alive: Duration,
    /// Whether the keep-alive applies to core threads.
    pub core_timeout: bool,
    /// Threads now in the pool.
    pub threads: usize,
    /// The most threads that it has had at once.
    pub peak_threads: usize,
    /// Filled queue slots. A cancelled task fills one until a worker reaches it.
    pub queue_len: usize,
    /// How many more tasks it would accept now, counting the threads that it may still start.
    pub room: usize,
    /// Every submission. A caller who waits for room counts once it is admitted or gives up.
    pub submitted: u64,
    /// Submissions that got a [`Rejected`](crate::Rejected).
    pub refused: u64,
    /// Tasks dropped by a discarding policy.
    pub discarded: u64,
    /// Tasks cancelled before they started, and submissions or rooms that were dropped.
    pub cancelled: u64,
    /// Tasks that had not started when the executor stopped, or that lost their tokio runtime.
    pub abandoned: u64,
    /// Tasks that passed their [`deadline`](crate::deadline). One whose body had started counts as
    /// running until that body is gone.
    pub timed_out: u64,
    /// Tasks that returned a value.
    pub succeeded: u64,
    /// Tasks that returned an error or panicked.
    pub failed: u64,
    /// Tasks that are accepted and have not started. Unlike `queue_len`, this includes those that
    /// an idle thread is about to take, and leaves out cancelled ones.
    pub queued: u64,
    /// Tasks inside their body.
    pub running: u64,
    /// Tasks that the caller-runs policy gave back to their caller. They also count above.
    pub ran_on_caller: u64,
}

impl Snapshot {
    /// Whether every submission is accounted for exactly once, as it is at rest.
    pub fn balances(&self) -> bool {
        let never_ran = self.refused + self.discarded + self.cancelled + self.abandoned;
        let ended = never_ran + self.timed_out + self.succeeded + self.failed;
        self.submitted == ended + self.queued + self.running
    }
}

/// What was left when a wait for termination, idleness or rest gave up.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unfinished {
    /// The executor's name.
    pub executor: String,
    /// Whether it had been shut down. Without that it never terminates.
    pub shut_down: bool,
    /// How many tasks were inside their body.
    pub running: u64,
    /// How many tasks had not started.
    pub queued: u64,
    /// The names of the threads that were neither asleep nor gone.
    pub threads: Vec<String>,
    /// Whether a wait for idleness gave up at once, because it came from one of the executor's own
    /// tasks or hooks.
    pub from_own_task: bool,
    pub(crate) needs_shutdown: bool,
}

impl fmt::Display for Unfinished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            executor,
            running,
            queued,
            ..
        } = self;
        if self.from_own_task {
            return write!(
                f,
                "executor {executor:?} cannot become idle while its own task waits for that"
            );
        }
        write!(
            f,
            "timed out waiting for executor {executor:?}: {running} running, {queued} queued"
        )?;
        if !self.threads.is_empty() {
            write!(f, "; busy threads: {}", self.threads.join(", "))?;
        }
        if self.needs_shutdown && !self.shut_down {
            f.write_str("; it has not been shut down")?;
        }
        Ok(())
    }
}

impl std::error::Error for Unfinished {}
