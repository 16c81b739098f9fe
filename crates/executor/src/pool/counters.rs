//! Counting tasks without slowing them: the common outcomes are kept by each worker, and
//! submissions are read off the permits.

use std::ops::AddAssign;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};

use crossbeam_utils::CachePadded;

use super::{Kind, Pool};
use crate::settings::Capacity;
use crate::snapshot::{Snapshot, Unfinished};
use crate::sync::{AtomicU64, lock};
use crate::task_error::Dismissal;

/// The tasks that ran on one worker, or on all other threads together.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) started: AtomicU64,
    pub(crate) succeeded: AtomicU64,
    pub(crate) failed: AtomicU64,
}

#[derive(Default, Clone, Copy)]
pub(super) struct Totals {
    started: u64,
    succeeded: u64,
    failed: u64,
}

impl Tally {
    /// Reads the starts first, so that a task that has ended is never taken for a running one.
    pub(super) fn read(&self) -> Totals {
        let started = self.started.load(SeqCst);
        Totals {
            started,
            succeeded: self.succeeded.load(SeqCst),
            failed: self.failed.load(SeqCst),
        }
    }
}

impl Totals {
    pub(super) fn running(self) -> u64 {
        self.started.saturating_sub(self.succeeded + self.failed)
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.started += other.started;
        self.succeeded += other.succeeded;
        self.failed += other.failed;
    }
}

#[derive(Default)]
pub(crate) struct Counters {
    pub(crate) guest_tally: CachePadded<Tally>,
    /// Tasks handed to the caller or to tokio, until their handles have resolved.
    pub(crate) guests: CachePadded<AtomicU64>,
    /// Rooms that are reserved and unused. Nobody waits on this count, so it is `Relaxed`.
    pub(crate) rooms: CachePadded<AtomicU64>,
    pub(crate) last_id: CachePadded<AtomicU64>,
    pub(super) refused: CachePadded<AtomicU64>,
    pub(super) ran_on_caller: CachePadded<AtomicU64>,
    rare: CachePadded<Rare>,
}

#[derive(Default)]
struct Rare {
    /// Submissions that were neither refused nor given a place of their own.
    bypasses: AtomicU64,
    discarded: AtomicU64,
    cancelled: AtomicU64,
    abandoned: AtomicU64,
    cancelled_in_queue: AtomicU64,
    cancelled_left_queue: AtomicU64,
}

impl Counters {
    pub(crate) fn count_bypass(&self) {
        self.rare.bypasses.fetch_add(1, Relaxed);
    }

    pub(crate) fn count_dismissal(&self, why: Dismissal) {
        let counter = match why {
            Dismissal::Cancelled => &self.rare.cancelled,
            Dismissal::Discarded => &self.rare.discarded,
            Dismissal::Abandoned => &self.rare.abandoned,
        };
        counter.fetch_add(1, Relaxed);
    }

    pub(crate) fn count_cancelled_in_queue(&self) {
        self.rare.cancelled_in_queue.fetch_add(1, Relaxed);
    }

    pub(crate) fn count_cancelled_leaving(&self) {
        self.rare.cancelled_left_queue.fetch_add(1, Relaxed);
    }
}

impl Pool {
    /// The admitted tasks that have a thread to serve them, and those that fill a queue slot.
    #[inline]
    pub(super) fn occupancy(&self, threads: usize) -> (usize, usize) {
        let held = self.permits.held(threads);
        match (&self.blueprint.kind, self.blueprint.queue) {
            (Kind::Tokio(_), _) => (held, 0),
            (_, Capacity::Bounded(slots)) => {
                (held.min(threads), held.saturating_sub(threads).min(slots))
            }
            (_, Capacity::Unbounded) => (held.min(threads), held.saturating_sub(threads)),
        }
    }

    pub(super) fn room(&self, threads: usize, max: usize) -> usize {
        let places = match self.blueprint.queue {
            _ if self.is_shut_down() => 0,
            Capacity::Bounded(slots) => slots.saturating_add(threads.max(max)),
            Capacity::Unbounded => usize::MAX,
        };
        places.saturating_sub(self.permits.held(threads))
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        let Counters {
            guest_tally,
            guests,
            rooms,
            refused,
            ran_on_caller,
            rare,
            ..
        } = &self.counters;
        let crew = lock(&self.crew);
        let mut totals = guest_tally.read();
        let unstarted_guests = guests.load(Relaxed).saturating_sub(totals.running());
        totals += crew.departed_totals;
        crew.members
            .values()
            .for_each(|member| totals += member.seat.tally.read());
        let hollow = rare
            .cancelled_in_queue
            .load(Relaxed)
            .saturating_sub(rare.cancelled_left_queue.load(Relaxed));
        let placed = self.permits.ever_taken() - crew.retired_permits + crew.first_jobs;
        let refused = refused.load(Relaxed);
        Snapshot {
            core: crew.limits.core,
            max: crew.limits.max,
            queue: self.blueprint.queue,
            policy: self.blueprint.policy,
            keep_alive: crew.limits.keep_alive,
            core_timeout: crew.limits.core_timeout,
            threads: crew.threads,
            peak_threads: crew.peak_threads,
            queue_len: self.occupancy(crew.threads).1,
            room: self.room(crew.threads, crew.limits.max),
            submitted: placed + refused + rare.bypasses.load(Relaxed),
            refused,
            discarded: rare.discarded.load(Relaxed),
            cancelled: rare.cancelled.load(Relaxed),
            abandoned: rare.abandoned.load(Relaxed),
            succeeded: totals.succeeded,
            failed: totals.failed,
            queued: (self.queue.len() as u64 + rooms.load(Relaxed) + unstarted_guests)
                .saturating_sub(hollow),
            running: totals.running(),
            ran_on_caller: ran_on_caller.load(Relaxed),
        }
    }

    /// How many tasks have been given a place or a caller to run on, and how many of those have not
    /// ended. Unlike in a snapshot, a task counts until its failure handler has returned, and an
    /// unused room does not count.
    pub(crate) fn admitted_and_unfinished(&self) -> (u64, u64) {
        let crew = lock(&self.crew);
        let on_caller = self.counters.ran_on_caller.load(Relaxed);
        let admitted = self.permits.ever_taken() + crew.first_jobs + on_caller;
        let placed = match self.blueprint.kind {
            // Its tasks are all guests.
            Kind::Tokio(_) => 0,
            _ => self.permits.held(crew.threads) as u64,
        };
        let tasks = placed.saturating_sub(self.counters.rooms.load(Relaxed));
        // Whoever sees that a task has ended must also see what it submitted elsewhere.
        (admitted, tasks + self.counters.guests.load(Acquire))
    }

    pub(crate) fn unfinished(&self) -> Unfinished {
        let Snapshot {
            running, queued, ..
        } = self.snapshot();
        let crew = lock(&self.crew);
        let awake = crew
            .members
            .values()
            .filter(|member| !member.seat.asleep.load(Relaxed));
        let threads = awake.map(|member| member.seat.name.clone()).collect();
        Unfinished {
            executor: self.name.to_string(),
            shut_down: self.is_shut_down(),
            running,
            queued,
            threads,
        }
    }
}
