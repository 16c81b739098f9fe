//! Follows the queue's length and the thread count, as the executor reports them at each submission.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bounded_executor::{Placement, Reason, Route};
use spring_reader::Limit;

use super::{Pool, StopReason, Threads};
use crate::resources;
use crate::ui::limit::queue_limit;

// A run ends when a pool with larger limits of its own reaches one of these, so that an unbounded
// pool cannot exhaust the machine.
pub const MAX_QUEUE_LEN: usize = 1_000_000;
pub const MAX_THREADS: usize = 1000;
pub const MAX_VIRTUAL_THREADS: usize = 100_000;

/// Only a submission lengthens the queue, so looking at each one finds the peak.
pub struct PoolWatcher {
    core: usize,
    max: usize,
    is_virtual: bool,
    capacity: Limit<usize>,
    peak: AtomicUsize,
    peak_threads: AtomicUsize,
    limit: OnceLock<StopReason>,
}

impl PoolWatcher {
    pub fn of(pool: &Pool) -> Self {
        Self {
            core: if pool.threads == Threads::Pool {
                pool.core
            } else {
                0
            },
            is_virtual: pool.threads == Threads::Virtual,
            max: pool.max,
            capacity: queue_limit(pool.queue),
            peak: AtomicUsize::new(0),
            peak_threads: AtomicUsize::new(0),
            limit: OnceLock::new(),
        }
    }

    pub fn observe(&self, placement: Placement) {
        let Placement {
            route,
            threads,
            busy,
            ..
        } = placement;
        let (threads, cap) = if self.is_virtual {
            (busy, MAX_VIRTUAL_THREADS)
        } else {
            (threads, MAX_THREADS)
        };
        self.peak_threads.fetch_max(threads, Relaxed);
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
        } else if threads >= cap && self.max > cap {
            StopReason::ThreadCap
        } else if lacks_thread && resources::require_threads(1).is_err() {
            StopReason::NoThread
        } else {
            return;
        };
        let _ = self.limit.set(limit);
    }

    pub fn lacks_thread(&self) {
        let _ = self.limit.set(StopReason::NoThread);
    }

    pub fn peak_threads(&self) -> usize {
        self.peak_threads.load(Relaxed)
    }

    /// The first limit that the pool reached, which must end the run.
    pub fn limit(&self) -> Option<StopReason> {
        self.limit.get().copied()
    }

    pub fn peak(&self) -> u64 {
        self.peak.load(Relaxed) as u64
    }
}
