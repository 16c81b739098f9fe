//! Counts tasks without slowing them down. Each worker counts its own starts and ends, so workers
//! share no counter. Accepted submissions are not counted at all: their number follows from how
//! many permits were ever taken.

use std::ops::AddAssign;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};

use crossbeam_utils::CachePadded;

use super::settings::Capacity;
use super::snapshot::{Snapshot, Unfinished};
use super::{Kind, Pool};
use crate::raw::Dismissal;
use crate::sync::{AtomicU64, lock};

/// The tasks that ran on one worker, or on all other threads together.
#[derive(Default)]
pub(super) struct RunCounters {
    pub(super) started: AtomicU64,
    pub(super) succeeded: AtomicU64,
    pub(super) failed: AtomicU64,
}

/// The values read from one or more [`RunCounters`].
#[derive(Default, Clone, Copy)]
pub(super) struct RunTotals {
    started: u64,
    succeeded: u64,
    failed: u64,
}

impl RunCounters {
    /// Reads the starts first, so that a task that has ended is never counted as running.
    pub(super) fn read(&self) -> RunTotals {
        let started = self.started.load(SeqCst);
        RunTotals {
            started,
            succeeded: self.succeeded.load(SeqCst),
            failed: self.failed.load(SeqCst),
        }
    }
}

impl RunTotals {
    pub(super) fn running(self) -> u64 {
        self.started.saturating_sub(self.succeeded + self.failed)
    }
}

impl AddAssign for RunTotals {
    fn add_assign(&mut self, other: Self) {
        self.started += other.started;
        self.succeeded += other.succeeded;
        self.failed += other.failed;
    }
}

#[derive(Default)]
pub(crate) struct Counters {
    /// The tasks that ran on their caller or on tokio.
    pub(super) external_counters: CachePadded<RunCounters>,
    /// How many `ExternalRun`s exist.
    pub(super) external_runs: CachePadded<AtomicU64>,
    /// Rooms that are reserved and unused. Nobody waits on this count, so it is `Relaxed`.
    pub(crate) rooms: CachePadded<AtomicU64>,
    pub(super) refused: CachePadded<AtomicU64>,
    pub(super) ran_on_caller: CachePadded<AtomicU64>,
    rare: CachePadded<Rare>,
}

/// Counters that are written seldom enough to share a cache line.
#[derive(Default)]
struct Rare {
    /// Submissions that were not refused, but took no permit and no new thread: the policy dealt
    /// with them, or they gave up waiting for room.
    without_place: AtomicU64,
    discarded: AtomicU64,
    cancelled: AtomicU64,
    abandoned: AtomicU64,
    timed_out: AtomicU64,
    /// The job of a task that was cancelled, or timed out, stays in the queue until it is popped.
    /// This counts those tasks, and the next field the pops, so their difference is the number of
    /// such jobs in the queue.
    cancelled_in_queue: AtomicU64,
    cancelled_left_queue: AtomicU64,
}

impl Counters {
    pub(crate) fn count_without_place(&self) {
        self.rare.without_place.fetch_add(1, Relaxed);
    }

    pub(crate) fn count_dismissal(&self, why: Dismissal) {
        let counter = match why {
            Dismissal::Cancelled => &self.rare.cancelled,
            Dismissal::Discarded => &self.rare.discarded,
            Dismissal::Abandoned => &self.rare.abandoned,
        };
        counter.fetch_add(1, Relaxed);
    }

    pub(crate) fn count_timeout(&self) {
        self.rare.timed_out.fetch_add(1, Relaxed);
    }

    pub(crate) fn count_cancelled_in_queue(&self) {
        self.rare.cancelled_in_queue.fetch_add(1, Relaxed);
    }

    pub(crate) fn count_cancelled_left_queue(&self) {
        self.rare.cancelled_left_queue.fetch_add(1, Relaxed);
    }
}

impl Pool {
    /// Splits the tasks that hold a permit into those that have a thread, and those that fill a
    /// queue slot.
    #[inline]
    pub(super) fn occupancy(&self, threads: usize) -> (usize, usize) {
        let held = self.permits.held(threads);
        match (&self.config.kind, self.config.queue) {
            (Kind::Tokio(_), _) => (held, 0),
            (_, Capacity::Bounded(slots)) => {
                (held.min(threads), held.saturating_sub(threads).min(slots))
            }
            (_, Capacity::Unbounded) => (held.min(threads), held.saturating_sub(threads)),
        }
    }

    /// How many more tasks the pool would accept, counting the threads that it may still start.
    pub(super) fn room(&self, threads: usize, max: usize) -> usize {
        let places = match self.config.queue {
            _ if self.is_shut_down() => 0,
            Capacity::Bounded(slots) => slots.saturating_add(threads.max(max)),
            Capacity::Unbounded => usize::MAX,
        };
        places.saturating_sub(self.permits.held(threads))
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        let Counters {
            external_counters,
            external_runs,
            rooms,
            refused,
            ran_on_caller,
            rare,
            ..
        } = &self.counters;
        let workers = lock(&self.workers);
        let mut totals = external_counters.read();
        let unstarted_external = external_runs.load(Relaxed).saturating_sub(totals.running());
        totals += workers.exited_totals;
        workers
            .live_threads
            .values()
            .for_each(|thread| totals += thread.worker.counters.read());
        let cancelled_in_queue = rare
            .cancelled_in_queue
            .load(Relaxed)
            .saturating_sub(rare.cancelled_left_queue.load(Relaxed));
        let placed = self.permits.ever_taken() - workers.retired_permits + workers.first_jobs;
        let refused = refused.load(Relaxed);
        Snapshot {
            core: workers.limits.core,
            max: workers.limits.max,
            queue: self.config.queue,
            policy: self.config.policy,
            keep_alive: workers.limits.keep_alive,
            core_timeout: workers.limits.core_timeout,
            threads: workers.threads,
            peak_threads: workers.peak_threads,
            queue_len: self.occupancy(workers.threads).1,
            room: self.room(workers.threads, workers.limits.max),
            submitted: placed + refused + rare.without_place.load(Relaxed),
            refused,
            discarded: rare.discarded.load(Relaxed),
            cancelled: rare.cancelled.load(Relaxed),
            abandoned: rare.abandoned.load(Relaxed),
            timed_out: rare.timed_out.load(Relaxed),
            succeeded: totals.succeeded,
            failed: totals.failed,
            queued: (self.queue.len() as u64 + rooms.load(Relaxed) + unstarted_external)
                .saturating_sub(cancelled_in_queue),
            running: totals.running(),
            ran_on_caller: ran_on_caller.load(Relaxed),
        }
    }

    /// For the exit hook: a number that grows whenever a task is admitted, and how many tasks have
    /// not ended. Unlike in a snapshot, a task counts until its failure handler has returned, and
    /// an unused room does not count.
    pub(crate) fn admitted_and_unfinished(&self) -> (u64, u64) {
        let workers = lock(&self.workers);
        let on_caller = self.counters.ran_on_caller.load(Relaxed);
        let admitted = self.permits.ever_taken() + workers.first_jobs + on_caller;
        let placed = match self.config.kind {
            // Its tasks are all counted below, as external runs.
            Kind::Tokio(_) => 0,
            _ => self.permits.held(workers.threads) as u64,
        };
        let tasks = placed.saturating_sub(self.counters.rooms.load(Relaxed));
        // Whoever sees that a task has ended must also see what it submitted elsewhere.
        (admitted, tasks + self.counters.external_runs.load(Acquire))
    }

    pub(crate) fn unfinished(&self) -> Unfinished {
        let Snapshot {
            running, queued, ..
        } = self.snapshot();
        let workers = lock(&self.workers);
        let awake = workers
            .live_threads
            .values()
            .filter(|thread| !thread.worker.asleep.load(Relaxed));
        let threads = awake.map(|thread| thread.worker.name.clone()).collect();
        Unfinished {
            executor: self.name.to_string(),
            shut_down: self.is_shut_down(),
            running,
            queued,
            threads,
            from_own_task: false,
            needs_shutdown: true,
        }
    }
}
