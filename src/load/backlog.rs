//! Follows the queue's length and the thread count, without a snapshot for each arrival.

use bounded_executor::{Capacity, Executor, Snapshot};

use super::Ending;

/// A pool that allows more than these ends the run when it reaches them.
pub const MOST_QUEUED: u64 = 1_000_000;
pub const MOST_THREADS: usize = 1000;

/// Only a submission lengthens the queue, and there is one submitter, so looking after each one
/// finds the true peak. Until the queue first fills, the pool has no thread above its core and drops
/// nothing, so the queue holds the unfinished tasks less the core. After that the peak is the capacity.
pub struct Backlog {
    core: u64,
    capacity: u64,
    peak: u64,
    /// A submission starts one thread at most, so the cap is out of reach before this one.
    count_threads_at: u64,
}

impl Backlog {
    pub fn of(pool: &Snapshot) -> Self {
        let may_pass_cap = pool.max > MOST_THREADS;
        Self {
            // Even with a core of 0, the first task gets a thread.
            core: pool.core.max(1) as u64,
            capacity: match pool.queue {
                Capacity::Bounded(slots) => slots as u64,
                Capacity::Unbounded => u64::MAX,
            },
            peak: 0,
            count_threads_at: if may_pass_cap { 1 } else { u64::MAX },
        }
    }

    /// Call after each submission. Returns the cap that the pool has reached.
    pub fn observe(&mut self, pool: &Executor, offered: u64, ended: u64) -> Option<Ending> {
        let queued = offered.saturating_sub(ended).saturating_sub(self.core);
        self.peak = self.peak.max(queued.min(self.capacity));
        if self.peak >= MOST_QUEUED && self.capacity > MOST_QUEUED {
            return Some(Ending::TaskCap);
        }
        if offered == self.count_threads_at {
            match MOST_THREADS.saturating_sub(pool.snapshot().threads) {
                0 => return Some(Ending::ThreadCap),
                headroom => self.count_threads_at += headroom as u64,
            }
        }
        None
    }

    /// A task frees its place a moment after it counts as ended, so an overflow is the surer sign.
    pub fn peak(&self, has_overflowed: bool) -> u64 {
        if has_overflowed {
            self.capacity
        } else {
            self.peak
        }
    }
}
