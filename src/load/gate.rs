//! The order in which HikariCP hands out connections.
//!
//! Our own pool serves its waiters first come, first served. Hikari does not: a thread that gives a
//! connection back wakes the first waiter, but can take it again before that waiter runs, and the
//! waiter then goes to the back. Under overload a few threads keep most of the connections, and the
//! rest time out where a fair pool would only make them wait. `load` must show that, so it puts this
//! gate in front of the pool.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use tokio::sync::oneshot;

/// Where only the pool's workers compete, the waiter wins that race more often in Hikari than it does
/// here, so one connection in this many goes straight to it. The number is fitted to runs on real
/// Spring, which showed no such gap where callers compete too.
const HAND_OVER_EVERY: u64 = 5;

#[derive(Clone)]
pub struct Gate(Arc<Mutex<State>>);

struct State {
    free: usize,
    is_for_workers_only: bool,
    returns: u64,
    /// Each is sent a pass, or only woken to race for one.
    waiters: VecDeque<oneshot::Sender<Option<Pass>>>,
}

/// The right to one connection, until it is dropped.
pub struct Pass(Gate);

impl Gate {
    pub fn new(free: usize, is_for_workers_only: bool) -> Self {
        Self(Arc::new(Mutex::new(State {
            free,
            is_for_workers_only,
            returns: 0,
            waiters: VecDeque::new(),
        })))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn enter(&self, deadline: Instant) -> Option<Pass> {
        loop {
            let woken = {
                let mut state = self.state();
                if state.free > 0 {
                    state.free -= 1;
                    return Some(Pass(self.clone()));
                }
                if Instant::now() >= deadline {
                    return None;
                }
                state.forget_those_who_left();
                let (wake, woken) = oneshot::channel();
                state.waiters.push_back(wake);
                woken
            };
            // Look again after a timeout too, or a wake-up that came with it would be lost.
            if let Ok(Ok(Some(pass))) = tokio::time::timeout_at(deadline.into(), woken).await {
                return Some(pass);
            }
        }
    }
}

impl State {
    fn forget_those_who_left(&mut self) {
        while self.waiters.pop_front_if(|wake| wake.is_closed()).is_some() {}
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        let mut state = self.0.state();
        state.returns += 1;
        state.forget_those_who_left();
        if state.is_for_workers_only
            && state.returns.is_multiple_of(HAND_OVER_EVERY)
            && let Some(wake) = state.waiters.pop_front()
        {
            // If the waiter has just left, the pass is dropped again, which takes the lock.
            drop(state);
            let _ = wake.send(Some(Self(self.0.clone())));
            return;
        }
        state.free += 1;
        while state
            .waiters
            .pop_front()
            .is_some_and(|wake| wake.send(None).is_err())
        {}
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::time::Duration;

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_thread_takes_its_connection_back_and_the_waiter_goes_to_the_back() {
        let (gate, never) = (
            Gate::new(1, true),
            Instant::now() + Duration::from_secs(3600),
        );
        let mut held = gate.enter(never).await;
        let mut waiters = [
            pin!(gate.enter(never)),
            pin!(gate.enter(never)),
            pin!(gate.enter(never)),
        ];
        let mut served = || {
            waiters
                .iter_mut()
                .position(|waiter| waiter.now_or_never().is_some())
        };
        assert_eq!(served(), None);
        assert!(gate.enter(Instant::now()).await.is_none());

        for _ in 1..HAND_OVER_EVERY {
            drop(held);
            held = gate.enter(Instant::now()).await;
            assert!(held.is_some() && served().is_none());
        }
        drop(held);
        assert!(gate.enter(Instant::now()).await.is_none());
        assert_eq!(served(), Some((HAND_OVER_EVERY as usize - 1) % 3));
    }
}
