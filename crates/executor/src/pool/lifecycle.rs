//! Shutdown, and the waits for rest and for termination.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use scopeguard::defer;

use super::Pool;
use crate::sync::{lock, thread};
use crate::task_error::Dismissal;
use crate::waiters::ANY;

/// A start goes unsignalled only while its store is on its way to this core, which is far shorter.
const MOST_UNSIGNALLED_LOOKS: u32 = 1000;

impl Pool {
    pub(crate) fn is_shut_down(&self) -> bool {
        self.permits.is_closed()
    }

    #[inline]
    pub(crate) fn is_stopping(&self) -> bool {
        self.stopping.load(SeqCst)
    }

    /// Workers then leave as they find nothing left to serve. A task admitted just before holds a
    /// permit, which keeps one of them until it has arrived.
    pub(crate) fn shut_down(&self) {
        let crew = lock(&self.crew);
        self.permits.close();
        self.publish(&crew);
        crew.rouse_sleepers();
        drop(crew);
        self.offer_room();
        self.progress.wake_all();
    }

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
            self.give_back_permit();
        }
    }

    pub(crate) fn is_terminated(&self) -> bool {
        if !self.is_shut_down() {
            return false;
        }
        self.join_departed();
        let mut crew = lock(&self.crew);
        crew.terminated |= crew.threads == 0
            && crew.retired_are_joined()
            && self.permits.held(0) == 0
            && self.counters.guests.load(SeqCst) == 0;
        crew.terminated
    }

    pub(crate) async fn terminated(&self) {
        self.progress
            .until(ANY, |_| self.is_terminated().then_some(()))
            .await;
    }

    /// With `may_look_again`, a state that might end with no signal wakes the waiter itself.
    fn is_at_rest(&self, may_look_again: bool) -> bool {
        self.join_departed();
        let crew = lock(&self.crew);
        let in_a_body: u64 = crew
            .members
            .values()
            .map(|member| member.seat.tally.read().running())
            .sum();
        let unstarted = self.queue.len() as u64 + self.counters.rooms.load(Relaxed);
        if crew.threads > 0 && self.permits.held(crew.threads) as u64 > unstarted + in_a_body {
            // A worker has a task and is not in its body. To spare every task a fence, one that
            // took it before this wait began may start without a signal, so look again.
            drop(crew);
            if may_look_again {
                thread::yield_now();
                self.progress.wake_all();
            }
            return false;
        }
        let spare_worker = self.permits.held(crew.threads) < crew.threads;
        let overdue = spare_worker
            && crew
                .sleepers
                .iter()
                .any(|sleeper| self.is_due(&crew, sleeper.idle_since));
        crew.retired_are_joined()
            && in_a_body as usize + crew.sleepers.len() == crew.threads
            && (crew.sleepers.is_empty() || self.queue.is_empty())
            && !overdue
            && self.counters.guests.load(SeqCst) == self.counters.guest_tally.read().running()
    }

    pub(crate) async fn at_rest(&self) {
        self.rest_watchers.fetch_add(1, SeqCst);
        // Whoever misses the decrement only sends a wake-up that nobody needs.
        defer! { self.rest_watchers.fetch_sub(1, Relaxed); }
        let mut looks = 0..MOST_UNSIGNALLED_LOOKS;
        let check = |listed| {
            self.is_at_rest(listed && looks.next().is_some())
                .then_some(())
        };
        self.progress.until(ANY, check).await;
    }

    #[inline]
    pub(super) fn has_rest_watchers(&self) -> bool {
        self.rest_watchers.load(SeqCst) > 0
    }

    #[inline]
    pub(crate) fn tell_rest_watchers(&self) {
        if self.has_rest_watchers() {
            self.progress.wake_all();
        }
    }
}
