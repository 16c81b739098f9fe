//! The callers that wait for room, served in order of arrival.
//!
//! For each free place, the oldest waiter is woken and given a *turn*: the right to try to reserve
//! a place. A waiter with no turn does not try. So a later waiter cannot take the place that an
//! earlier one was woken for, and a waiter that is slow to be polled holds up one place and not the
//! whole queue.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker};

use super::admission::Reservation;
use super::{Pool, runtime_watch};
use crate::hooks::Reason;
use crate::sync::panic::contain;
use crate::sync::{AtomicBool, Mutex, MutexGuard, lock};

pub(super) struct RoomQueue {
    waiters: Mutex<RoomWaiters>,
    /// Lets a caller skip the lock when nobody waits. It is written under the lock.
    in_use: AtomicBool,
}

#[derive(Default)]
struct RoomWaiters {
    arrivals: u64,
    /// The waiters that have no turn yet, by order of arrival.
    without_turn: BTreeMap<u64, Waker>,
    /// How many waiters have a turn.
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
    pub(crate) fn reserve_without_waiting(self: &Arc<Self>) -> Option<Result<Reservation, Reason>> {
        if self.room_queue.in_use.load(Relaxed) {
            return None;
        }
        self.reserve_unless_full()
    }

    pub(crate) async fn reserve_when_free(self: &Arc<Self>) -> Result<Reservation, Reason> {
        if let Some(reservation) = self.reserve_without_waiting() {
            return reservation;
        }
        runtime_watch::note_executor_wait();
        let mut waiter = RoomWaiter {
            pool: self,
            arrival: None,
        };
        poll_fn(|context| waiter.poll(context.waker())).await
    }

    /// Call this whenever a place may have come free. The caller must not hold the lock on
    /// `workers`.
    pub(super) fn offer_room(&self) {
        self.give_turns(lock(&self.room_queue.waiters), None);
    }

    /// Gives out one turn for each free place, and releases the lock. `caller` is the waiter that
    /// is calling, if any. It is not woken; the result says whether it got a turn.
    fn give_turns(&self, mut waiters: MutexGuard<'_, RoomWaiters>, caller: Option<u64>) -> bool {
        let in_use = waiters.turns > 0 || !waiters.without_turn.is_empty();
        if in_use != self.room_queue.in_use.load(Relaxed) {
            self.room_queue.in_use.store(in_use, Relaxed);
            // The flag is set before the places are counted. So a permit that comes back is
            // either counted here, or its worker sees the flag and offers it.
            self.permits.set_awaited(in_use);
        }
        let places = match waiters.without_turn.is_empty() {
            true => 0,
            false if self.is_shut_down() => usize::MAX,
            false => {
                let workers = lock(&self.workers);
                self.room(workers.threads, workers.limits.max)
            }
        };
        let (mut woken, mut callers_turn) = (Vec::new(), false);
        while waiters.turns < places
            && let Some((arrival, waker)) = waiters.without_turn.pop_first()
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
    /// Set by the first poll. From then on, a waiter that is not in `without_turn` has a turn.
    arrival: Option<u64>,
}

impl RoomWaiter<'_> {
    fn poll(&mut self, waker: &Waker) -> Poll<Result<Reservation, Reason>> {
        if let Some(arrival) = self.arrival {
            let mut waiters = lock(&self.pool.room_queue.waiters);
            if let Some(known) = waiters.without_turn.get_mut(&arrival) {
                // Dropping a waker may run the user's code, so the old one is kept until the lock
                // has been released.
                let _old = std::mem::replace(known, waker.clone());
                drop(waiters);
                return Poll::Pending;
            }
        } else if !self.wait_for_turn(waker) {
            return Poll::Pending;
        }
        loop {
            if let Some(reservation) = self.pool.reserve_unless_full() {
                return Poll::Ready(reservation);
            }
            // A plain submission took the place.
            if !self.wait_for_turn(waker) {
                return Poll::Pending;
            }
        }
    }

    /// Starts waiting. A waiter whose turn came to nothing gives that turn up, and keeps its
    /// original position. True if it gets a turn at once.
    fn wait_for_turn(&mut self, waker: &Waker) -> bool {
        let waker = waker.clone();
        let mut waiters = lock(&self.pool.room_queue.waiters);
        match self.arrival {
            Some(_) => waiters.turns -= 1,
            None => waiters.arrivals += 1,
        }
        let arrival = *self.arrival.get_or_insert(waiters.arrivals);
        waiters.without_turn.insert(arrival, waker);
        self.pool.give_turns(waiters, self.arrival)
    }
}

impl Drop for RoomWaiter<'_> {
    fn drop(&mut self) {
        let Some(arrival) = self.arrival else { return };
        let mut waiters = lock(&self.pool.room_queue.waiters);
        let waker = waiters.without_turn.remove(&arrival);
        if waker.is_none() {
            waiters.turns -= 1;
        }
        self.pool.give_turns(waiters, None);
    }
}
