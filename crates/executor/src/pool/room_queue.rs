//! The callers that wait for room, served in order of arrival.
//!
//! Each free place gives one waiter a turn, oldest first, and only a waiter with a turn tries to
//! take a place. So a newcomer cannot take the place that an older waiter was woken for, and a
//! waiter that is slow to be polled holds up one place and not the whole queue.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker};

use super::{Pool, Ticket};
use crate::panic::contain;
use crate::rejected::Reason;
use crate::runtime_watch;
use crate::sync::{AtomicBool, Mutex, MutexGuard, lock};

pub(super) struct RoomQueue {
    waiters: Mutex<RoomWaiters>,
    /// Lets a caller skip the lock when nobody waits. It is written under the lock.
    in_use: AtomicBool,
}

#[derive(Default)]
struct RoomWaiters {
    arrivals: u64,
    /// Those with no turn, by arrival.
    asleep: BTreeMap<u64, Waker>,
    /// How many others have a turn.
    turns: usize,
}

impl RoomQueue {
    pub(super) fn new() -> Self {
        Self {
            waiters: Mutex::new(RoomWaiters::default()),
            in_use: AtomicBool::new(false),
        }
    }
}

impl Pool {
    /// `None` if the executor is full, or somebody waits already.
    #[inline]
    pub(crate) fn ticket_without_waiting(self: &Arc<Self>) -> Option<Result<Ticket, Reason>> {
        if self.room_queue.in_use.load(Relaxed) {
            return None;
        }
        self.ticket_unless_full()
    }

    pub(crate) async fn ticket_when_free(self: &Arc<Self>) -> Result<Ticket, Reason> {
        if let Some(ticket) = self.ticket_without_waiting() {
            return ticket;
        }
        runtime_watch::note_executor_wait();
        let mut waiter = RoomWaiter {
            pool: self,
            arrival: None,
        };
        poll_fn(|context| waiter.poll(context.waker())).await
    }

    /// Call this, without the crew's lock, whenever a place may have come free.
    pub(super) fn offer_room(&self) {
        self.give_turns(lock(&self.room_queue.waiters), None);
    }

    /// Gives a turn for each free place. Returns whether `caller`, which needs no waking, got one.
    fn give_turns(&self, mut waiters: MutexGuard<'_, RoomWaiters>, caller: Option<u64>) -> bool {
        let in_use = waiters.turns > 0 || !waiters.asleep.is_empty();
        if in_use != self.room_queue.in_use.load(Relaxed) {
            self.room_queue.in_use.store(in_use, Relaxed);
            // The flag is set before the places are counted. So a permit that comes back is
            // either counted here, or its worker sees the flag and offers it.
            self.permits.set_awaited(in_use);
        }
        let places = match waiters.asleep.is_empty() {
            true => 0,
            false if self.is_shut_down() => usize::MAX,
            false => {
                let crew = lock(&self.crew);
                self.room(crew.threads, crew.limits.max)
            }
        };
        let (mut woken, mut callers_turn) = (Vec::new(), false);
        while waiters.turns < places
            && let Some((arrival, waker)) = waiters.asleep.pop_first()
        {
            waiters.turns += 1;
            if caller == Some(arrival) {
                callers_turn = true;
            } else {
                woken.push(waker);
            }
        }
        drop(waiters);
        woken.into_iter().for_each(|waker| contain(|| waker.wake()));
        callers_turn
    }
}

struct RoomWaiter<'a> {
    pool: &'a Arc<Pool>,
    /// Set by the first poll. From then on, a waiter that is not asleep has a turn.
    arrival: Option<u64>,
}

impl RoomWaiter<'_> {
    fn poll(&mut self, waker: &Waker) -> Poll<Result<Ticket, Reason>> {
        if let Some(arrival) = self.arrival {
            let mut waiters = lock(&self.pool.room_queue.waiters);
            if let Some(known) = waiters.asleep.get_mut(&arrival) {
                let _old = std::mem::replace(known, waker.clone());
                drop(waiters);
                return Poll::Pending;
            }
        } else if !self.wait_for_turn(waker) {
            return Poll::Pending;
        }
        loop {
            if let Some(ticket) = self.pool.ticket_unless_full() {
                return Poll::Ready(ticket);
            }
            // A plain submission took the place.
            if !self.wait_for_turn(waker) {
                return Poll::Pending;
            }
        }
    }

    /// Joins the queue, or gives up a turn and keeps the old position. True if it has a turn at once.
    fn wait_for_turn(&mut self, waker: &Waker) -> bool {
        let waker = waker.clone();
        let mut waiters = lock(&self.pool.room_queue.waiters);
        match self.arrival {
            Some(_) => waiters.turns -= 1,
            None => waiters.arrivals += 1,
        }
        let arrival = *self.arrival.get_or_insert(waiters.arrivals);
        waiters.asleep.insert(arrival, waker);
        self.pool.give_turns(waiters, self.arrival)
    }
}

impl Drop for RoomWaiter<'_> {
    fn drop(&mut self) {
        let Some(arrival) = self.arrival else { return };
        let mut waiters = lock(&self.pool.room_queue.waiters);
        let waker = waiters.asleep.remove(&arrival);
        if waker.is_none() {
            waiters.turns -= 1;
        }
        self.pool.give_turns(waiters, None);
    }
}
