//! Follows the queue's length and the thread count, as the executor reports them at each submission.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bounded_executor::{Capacity, Placement, Reason, Route, Snapshot};

use super::Ending;
use crate::resources;

/// A pool that allows more than these ends the run when it reaches them.
pub const MOST_QUEUED: usize = 1_000_000;
pub const MOST_THREADS: usize = 1000;

/// Only a submission lengthens the queue, so looking at each one finds the peak.
pub struct Backlog {
    core: usize,
    max: usize,
    capacity: usize,
    peak: AtomicUsize,
    limit: OnceLock<Ending>,
}

impl Backlog {
    pub fn of(pool: &Snapshot) -> Self {
        Self {
            core: pool.core,
            max: pool.max,
            capacity: match pool.queue {
                Capacity::Bounded(slots) => slots,
                Capacity::Unbounded => usize::MAX,
            },
            peak: AtomicUsize::new(0),
            limit: OnceLock::new(),
        }
    }

    pub fn observe(&self, placement: Placement) {
        let Placement { route, threads, .. } = placement;
        let queued = match route {
            // The queue was full, even if a task has left it since.
            Route::ExtraThread
            | Route::Caller
            | Route::EvictingOldest
            | Route::Discarded
            | Route::Refused(Reason::Full) => self.capacity,
            _ => placement.queue_len,
        };
        self.peak.fetch_max(queued, Relaxed);
        // Below its core size, a pool that is refused a thread queues the task and says nothing.
        let lacks_thread = route == Route::Queue && threads < self.core;
        let limit = if queued >= MOST_QUEUED && self.capacity > MOST_QUEUED {
            Ending::TaskCap
        } else if threads >= MOST_THREADS && self.max > MOST_THREADS {
            Ending::ThreadCap
        } else if lacks_thread && resources::require_threads(1).is_err() {
            Ending::NoThread
        } else {
            return;
        };
        let _ = self.limit.set(limit);
    }

    /// The limit that the pool has reached.
    pub fn limit(&self) -> Option<Ending> {
        self.limit.get().copied()
    }

    pub fn peak(&self) -> u64 {
        self.peak.load(Relaxed) as u64
    }
}
