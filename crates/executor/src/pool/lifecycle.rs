//! Shutdown, and the waits for termination, for rest and for idleness.
//!
//! A pool is *at rest* when nothing will change until a body returns or somebody calls the
//! executor. Tests wait for that instead of sleeping. It is *idle* when it has no task at all.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use scopeguard::defer;

use super::Pool;
use crate::raw::Dismissal;
use crate::sync::waiters::ANY;
use crate::sync::{lock, thread};

/// How many times a wait for rest checks again without being woken. It need only outlast the time
/// that one core's write takes to reach another, which is far shorter: see [`Pool::is_at_rest`].
const MAX_RECHECKS: u32 = 1000;

impl Pool {
    pub(crate) fn is_shut_down(&self) -> bool {
        self.permits.is_closed()
    }

    #[inline]
    pub(crate) fn is_stopping(&self) -> bool {
        self.stopping.load(SeqCst)
    }

    /// Refuses new tasks. Workers then retire as they run out of tasks. A task that was admitted
    /// just before, and is not in the queue yet, holds a permit, and that keeps a worker for it.
    pub(crate) fn shut_down(&self) {
        let workers = lock(&self.workers);
        self.permits.close();
        self.publish(&workers);
        workers.notify_sleepers();
        drop(workers);
        self.offer_room();
        self.progress.wake_all();
    }

    /// Shuts down, asks running tasks to stop and abandons queued ones.
    pub(crate) fn stop(&self) {
        self.shut_down();
        self.stopping.store(true, SeqCst);
        self.stop_listeners.wake_all();
        self.abandon_queue();
    }

    #[cold]
    pub(super) fn abandon_queue(&self) {
        while let Some(job) = self.queue.pop() {
            job.dismiss(self, Dismissal::Abandoned);
            self.return_unused_permit();
        }
    }

    pub(crate) fn is_terminated(&self) -> bool {
        if !self.is_shut_down() {
            return false;
        }
        self.join_exited();
        let mut workers = lock(&self.workers);
        workers.terminated |= workers.threads == 0
            && workers.retired_are_joined()
            && self.permits.held(0) == 0
            && self.counters.external_runs.load(SeqCst) == 0;
        workers.terminated
    }

    pub(crate) async fn terminated(&self) {
        self.progress
            .until(ANY, |_| self.is_terminated().then_some(()))
            .await;
    }

    /// Whether the pool is at rest.
    ///
    /// A worker that starts a task counts the start, and then wakes the waiters for rest if it sees
    /// any. There is no fence between the two, because every task would pay for it. So a wait that
    /// is just beginning can miss the count while the worker misses the waiter, and no wake-up
    /// comes. The count becomes visible a moment later. So if a task is about to start and
    /// `may_recheck` is set, this wakes the waiter itself.
    fn is_at_rest(&self, may_recheck: bool) -> bool {
        self.join_exited();
        let workers = lock(&self.workers);
        let in_a_body: u64 = workers
            .live_threads
            .values()
            .map(|thread| thread.worker.counters.read().running())
            .sum();
        let unstarted = self.queue.len() as u64 + self.counters.rooms.load(Relaxed);
        if workers.threads > 0 && self.permits.held(workers.threads) as u64 > unstarted + in_a_body
        {
            // Some task has left the queue but is not in its body: it is starting or ending.
            drop(workers);
            if may_recheck {
                thread::yield_now();
                self.progress.wake_all();
            }
            return false;
        }
        let has_free_worker = self.permits.held(workers.threads) < workers.threads;
        let overdue = has_free_worker
            && workers
                .sleepers
                .iter()
                .any(|sleeper| self.should_retire(&workers, sleeper.idle_since));
        workers.retired_are_joined()
            && in_a_body as usize + workers.sleepers.len() == workers.threads
            && (workers.sleepers.is_empty() || self.queue.is_empty())
            && !overdue
            && self.counters.external_runs.load(SeqCst)
                == self.counters.external_counters.read().running()
    }

    pub(crate) async fn at_rest(&self) {
        let mut rechecks = 0..MAX_RECHECKS;
        self.until(|registered| self.is_at_rest(registered && rechecks.next().is_some()))
            .await;
    }

    /// A task may submit another just before it ends, so the order of these reads matters. No
    /// sleeper can wake while the lock is held. An external run's successor is counted, or holds its
    /// permit, before that run ends, so the permits are read last.
    fn is_idle(&self) -> bool {
        self.join_exited();
        let workers = lock(&self.workers);
        workers.sleepers.len() == workers.threads
            && workers.retired_are_joined()
            && self.counters.external_runs.load(SeqCst) == 0
            && self.permits.held(workers.threads) == 0
    }

    pub(crate) async fn until_idle(&self) {
        self.until(|_| self.is_idle()).await;
    }

    /// Checks again whenever the pool may have come to rest.
    async fn until(&self, mut check: impl FnMut(bool) -> bool) {
        self.rest_waiters.fetch_add(1, SeqCst);
        // Whoever misses the decrement only sends a wake-up that nobody needs.
        defer! { self.rest_waiters.fetch_sub(1, Relaxed); }
        self.progress
            .until(ANY, |registered| check(registered).then_some(()))
            .await;
    }

    /// Returns a permit that no task used. No worker will fall asleep after it and tell those who
    /// wait for the pool to be idle, so this does.
    pub(crate) fn return_unused_permit(&self) {
        self.return_permit();
        self.progress.wake_all();
    }

    #[inline]
    pub(super) fn has_rest_waiters(&self) -> bool {
        self.rest_waiters.load(SeqCst) > 0
    }

    #[inline]
    pub(super) fn wake_rest_waiters(&self) {
        if self.has_rest_waiters() {
            self.progress.wake_all();
        }
    }
}
