//! How workers go to sleep and are woken, without losing a wake-up.
//!
//! A worker is *busy*, *searching* or *sleeping*. It is busy while it runs jobs one after another.
//! When it finds the queue empty it becomes a searcher, which keeps looking for a moment if that
//! has been paying. If no job comes, it sleeps on its own condvar. [`Idle`] counts the
//! searchers and the sleepers.
//!
//! Waking a thread costs a system call, so a submitter avoids it when a searcher will find the job
//! anyway. The danger is a job that stays in the queue while a worker sleeps. A busy worker is no
//! help, because its task may block for ever, perhaps waiting for that very job. So this must
//! always hold: **while the queue has a job and a worker sleeps, some worker is searching or some
//! thread is about to wake one.** Three rules keep it true:
//!
//! 1. A submitter pushes its job and then reads the counts. If there are sleepers and no searcher,
//!    it wakes one (`Pool::enqueue`).
//! 2. A searcher that gives up counts itself as a sleeper and then looks at the queue once more. If
//!    a job is there, it goes back to searching ([`Pool::sleep`]).
//! 3. A searcher that finds a job stops counting as a searcher and then looks at the queue. If jobs
//!    remain, and there are sleepers and no other searcher, it wakes one (`worker_loop::search`).
//!
//! # The races
//!
//! *A job arrives as the last searcher falls asleep.* The submitter writes the queue and then reads
//! the counts. The worker writes the counts and then reads the queue. All four accesses are
//! `SeqCst`, so at least one thread sees the other's write. Either the submitter sees a sleeper and
//! wakes it, or the worker sees the job and stays awake.
//!
//! *Two jobs arrive while one worker searches.* Both submitters see the searcher and wake nobody,
//! but it takes only one job. Rule 3 covers the other, by the same argument: either the second
//! submitter sees that the search is over, or the worker sees the second job. The worker that is
//! then woken follows rule 3 in its turn, so a burst wakes workers one after another, as long as
//! jobs remain.
//!
//! *A submitter sees a sleeper that is not waiting on its condvar yet.* The worker holds the lock
//! on [`Workers`] from before it changes the counts until it is in the list of sleepers, and
//! [`Pool::wake_one`] takes the same lock. The wake-up itself is the worker's `asleep` flag, which
//! the worker checks under the lock before each wait. So a notification that comes early is not
//! lost, and a spurious one changes nothing.
//!
//! *A job arrives as the last sleeper retires.* A task takes a permit before it is pushed, and a
//! sleeper retires only if the remaining workers are enough for all the permits that are held. Both
//! change the same word, so either the worker stays, or the submitter sees the smaller pool and may
//! start a thread ([`super::permits`]).
//!
//! Only the end of a search needs `SeqCst`. The other changes to the counts add a searcher or
//! remove a sleeper, and are `Relaxed`. A submitter that misses one of those at worst takes the
//! lock, or wakes a worker, for nothing.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use super::Pool;
use super::workers::{Sleeper, WorkerState, Workers};
use crate::sync::{AtomicU64, lock, wait};

/// How soon a worker whose keep-alive has expired tries again to retire, if a task or a room still
/// needed it.
const RETIRE_RETRY: Duration = Duration::from_millis(10);

const SEARCHER: u64 = 1;
const SLEEPER: u64 = 1 << 32;

/// The number of searchers in the low half, and of sleepers in the high half, so that one read
/// gives both. The sleepers change only under the lock on [`Workers`].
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
    /// Wakes the worker that fell asleep last. Its cache is the warmest, and the others can then
    /// reach their keep-alive and retire.
    ///
    /// It counts as a searcher from this moment, before it is running. Otherwise every submission
    /// until then would wake another worker.
    #[cold]
    pub(super) fn wake_one(&self) {
        let mut workers = lock(&self.workers);
        if self.idle.needs_waking()
            && let Some(Sleeper { worker, .. }) = workers.sleepers.pop_back()
        {
            self.idle.wake_up();
            worker.asleep.store(false, Relaxed);
            drop(workers);
            worker.condvar.notify_one();
        }
    }

    /// Turns a searcher into a sleeper. Returns true when it is a searcher again, and false if it
    /// has retired.
    pub(super) fn sleep(&self, worker: &Arc<WorkerState>, idle_since: Instant) -> bool {
        let mut workers = lock(&self.workers);
        self.idle.fall_asleep();
        if !self.queue.is_empty() {
            self.idle.wake_up();
            return true;
        }
        worker.asleep.store(true, Relaxed);
        workers.sleepers.push_back(Sleeper {
            worker: Arc::clone(worker),
            idle_since,
        });
        // The pool may be at rest now. Wakers are the user's code, so call them without the lock.
        if self.has_rest_waiters() {
            drop(workers);
            self.progress.wake_all();
            workers = lock(&self.workers);
        }
        while worker.asleep.load(Relaxed) {
            let mut deadline = workers.expiry(idle_since);
            if self.should_retire(&workers, idle_since) {
                if self.retire_idle(&mut workers) {
                    self.remove_sleeper(&mut workers, worker);
                    return false;
                }
                // A task or a room still needs this worker. An expired deadline would make this
                // loop spin, so set a later one.
                deadline = deadline.map(|_| Instant::now() + RETIRE_RETRY);
            }
            workers = wait(&worker.condvar, workers, deadline);
        }
        true
    }

    fn remove_sleeper(&self, workers: &mut Workers, worker: &Arc<WorkerState>) {
        if let Some(position) = workers
            .sleepers
            .iter()
            .position(|sleeper| Arc::ptr_eq(&sleeper.worker, worker))
        {
            workers.sleepers.remove(position);
            worker.asleep.store(false, Relaxed);
            self.idle.0.fetch_sub(SLEEPER, Relaxed);
        }
    }
}
