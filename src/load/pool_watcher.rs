//! Follows the queue's length and the thread count, as the executor reports them at each submission.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bounded_executor::{Placement, Reason, Route, Snapshot};
use spring_reader::Limit;

use super::StopReason;
use crate::resources;
use crate::ui::limit::queue_limit;

// A run ends when a pool with larger limits of its own reaches one of these, so that an unbounded
// pool cannot exhaust the machine.
pub const MAX_QUEUE_LEN: usize = 1_000_000;
pub const MAX_THREADS: usize = 1000;

/// Only a submission lengthens the queue, so looking at each one finds the peak.
pub struct PoolWatcher {
    core: usize,
    max: usize,
    capacity: Limit<usize>,
    peak: AtomicUsize,
    limit: OnceLock<StopReason>,
}

impl PoolWatcher {
    pub fn of(pool: &Snapshot) -> Self {
        Self {
            core: pool.core,
            max: pool.max,
            capacity: queue_limit(pool.queue),
            peak: AtomicUsize::new(0),
            limit: OnceLock::new(),
        }
    }

    pub fn observe(&self, placement: Placement) {
        let Placement { route, threads, .. } = placement;
        let queue_len = match (route, self.capacity) {
            // The queue was full, even if a task has left it since.
            (
                Route::ExtraThread
                | Route::Caller
                | Route::EvictingOldest
                | Route::Discarded
                | Route::Refused(Reason::Full),
                Limit::AtMost(slots),
            ) => slots,
            _ => placement.queue_len,
        };
        self.peak.fetch_max(queue_len, Relaxed);
        // If the system cannot start a core thread, the pool queues the task and reports no error.
        let lacks_thread = route == Route::Queue && threads < self.core;
        let limit = if queue_len >= MAX_QUEUE_LEN && self.capacity > Limit::AtMost(MAX_QUEUE_LEN) {
            StopReason::TaskCap
        } else if threads >= MAX_THREADS && self.max > MAX_THREADS {
            StopReason::ThreadCap
        } else if lacks_thread && resources::require_threads(1).is_err() {
            StopReason::NoThread
        } else {
            return;
        };
        let _ = self.limit.set(limit);
    }

    /// The first limit that the pool reached, which must end the run.
    pub fn limit(&self) -> Option<StopReason> {
        self.limit.get().copied()
    }

    pub fn peak(&self) -> u64 {
        self.peak.load(Relaxed) as u64
    }
}
