//! How workers go to sleep and are woken, without losing a wake-up.
//!
//! A worker with no job is *searching* or *sleeping*. The invariant: while the queue holds a job
//! and a worker sleeps, some worker is searching, or somebody is about to wake one.
//!
//! A submitter pushes and then reads the counts; a worker changes the counts and then reads the
//! queue. All four accesses are `SeqCst` (crossbeam's are), so one of them sees the other.
//!
//! That matters only when a worker stops searching. The other changes to the counts are `Relaxed`:
//! at worst, a submitter that misses one takes the lock or wakes a worker for nothing.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use super::Pool;
use super::crew::{Crew, Seat, Sleeper};
use crate::sync::{AtomicU64, lock, wait};

/// How soon an expired worker tries again to retire, if a task or a room had reserved it.
const REPRIEVE: Duration = Duration::from_millis(10);

const SEARCHER: u64 = 1;
const SLEEPER: u64 = 1 << 32;

/// Both counts in one word. The sleepers change only under the crew's lock.
pub(super) struct Idle(AtomicU64);

impl Idle {
    pub(super) fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    #[inline]
    pub(super) fn needs_waking(&self) -> bool {
        only_sleepers(self.0.load(SeqCst))
    }

    #[inline]
    pub(super) fn start_searching(&self) {
        self.0.fetch_add(SEARCHER, Relaxed);
    }

    /// True if that leaves sleepers and no searcher.
    #[inline]
    pub(super) fn stop_searching(&self) -> bool {
        let left = self.0.fetch_sub(SEARCHER, SeqCst) - SEARCHER;
        only_sleepers(left)
    }

    fn fall_asleep(&self) {
        self.0.fetch_add(SLEEPER - SEARCHER, SeqCst);
    }

    fn wake_up(&self) {
        self.0.fetch_sub(SLEEPER - SEARCHER, Relaxed);
    }
}

#[inline]
fn only_sleepers(counts: u64) -> bool {
    counts >= SLEEPER && counts.is_multiple_of(SLEEPER)
}

impl Pool {
    /// Wakes the worker that slept last: its cache is warm, and the others get to expire. It counts
    /// as searching from now, so that a burst pays for one wake-up and not one for each task.
    #[cold]
    pub(super) fn wake_one(&self) {
        let mut crew = lock(&self.crew);
        if self.idle.needs_waking()
            && let Some(Sleeper { seat, .. }) = crew.sleepers.pop_back()
        {
            self.idle.wake_up();
            seat.asleep.store(false, Relaxed);
            drop(crew);
            seat.bell.notify_one();
        }
    }

    /// Turns a searcher into a sleeper. Returns true when it is a searcher again, and false if it
    /// has retired.
    pub(super) fn sleep(&self, seat: &Arc<Seat>, idle_since: Instant) -> bool {
        let mut crew = lock(&self.crew);
        self.idle.fall_asleep();
        if !self.queue.is_empty() {
            self.idle.wake_up();
            return true;
        }
        seat.asleep.store(true, Relaxed);
        crew.sleepers.push_back(Sleeper {
            seat: Arc::clone(seat),
            idle_since,
        });
        if self.has_rest_watchers() {
            drop(crew);
            self.progress.wake_all();
            crew = lock(&self.crew);
        }
        while seat.asleep.load(Relaxed) {
            let mut deadline = crew.expiry(idle_since);
            if self.is_due(&crew, idle_since) {
                if self.retire_idle(&mut crew) {
                    self.remove_sleeper(&mut crew, seat);
                    return false;
                }
                deadline = deadline.map(|_| Instant::now() + REPRIEVE);
            }
            crew = wait(&seat.bell, crew, deadline);
        }
        true
    }

    fn remove_sleeper(&self, crew: &mut Crew, seat: &Arc<Seat>) {
        if let Some(position) = crew
            .sleepers
            .iter()
            .position(|sleeper| Arc::ptr_eq(&sleeper.seat, seat))
        {
            crew.sleepers.remove(position);
            seat.asleep.store(false, Relaxed);
            self.idle.0.fetch_sub(SLEEPER, Relaxed);
        }
    }
}
