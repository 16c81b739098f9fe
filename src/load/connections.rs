//! Real connections, handed out in the order that HikariCP hands them out.
//!
//! Our own pool serves its waiters first come, first served. Hikari does not: a thread that gives a
//! connection back wakes the first waiter, but can take it again before that waiter runs, and the
//! waiter then goes to the back. Under overload a few threads keep all the connections, and the rest
//! time out where a fair pool would only make them wait. `load` must show that, so it puts such a
//! gate in front of the pool.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use bounded_executor::stop_signal;
use futures_util::TryStreamExt;
use futures_util::stream::FuturesUnordered;
use task_postgres::Database;
use tokio::sync::{Barrier, oneshot};

use super::meter::{Spent, WorkError};
use super::values::MAX_DURATION;
use crate::database::{LabDatabase, require_search_path};

pub struct Connections {
    pub db: Database,
    timeout: Duration,
    gate: Gate,
}

struct Gate(Mutex<GateState>);

struct GateState {
    free: usize,
    waiters: VecDeque<oneshot::Sender<()>>,
}

struct Pass<'a>(&'a Gate);

impl Connections {
    /// Opens every connection before the run, so that logging in does not count as waiting for one.
    pub async fn open(lab: &LabDatabase, count: usize, timeout: Duration) -> Result<Self> {
        let options = lab
            .options()
            .application_name(format!("{}_load", lab.schema()));
        // The end of the run stops a statement that is too slow.
        let db = Database::builder(options)
            .max_connections(count)
            .statement_timeout(MAX_DURATION * 2)
            .build()?;
        let all_open = Barrier::new(count);
        let hold = |_| {
            db.transaction(async {
                require_search_path(&db, lab.schema()).await?;
                anyhow::Ok(all_open.wait().await)
            })
        };
        // Take results in any order. In order, one connection's error would never be seen, because
        // the connections before it would wait at the barrier for ever.
        let holds = FuturesUnordered::from_iter((0..count).map(hold));
        holds
            .try_for_each(async |_| Ok(()))
            .await
            .with_context(|| format!("cannot open --connections {count}"))?;
        Ok(Self {
            db,
            timeout,
            gate: Gate::new(count),
        })
    }

    /// Runs `body` in a transaction, and adds the wait for its connection and the time that it is held
    /// to `spent`. A task that runs on its caller joins the caller's transaction, as it does in Spring.
    pub async fn transaction(
        &self,
        spent: &mut Spent,
        body: impl Future<Output = Result<(), WorkError>>,
    ) -> Result<(), WorkError> {
        if self.db.in_transaction() {
            return until_stopped(body).await;
        }
        let (asked, mut got) = (Instant::now(), None);
        let ended = until_stopped(async {
            let _pass = self
                .gate
                .enter(asked + self.timeout)
                .await
                .ok_or(WorkError::ConnectionTimeout)?;
            got = Some(Instant::now());
            self.db.transaction(body).await
        })
        .await;
        spent.connection_wait += got.unwrap_or_else(Instant::now) - asked;
        spent.connection_held += got.map_or(Duration::ZERO, |got| got.elapsed());
        ended
    }
}

pub async fn until_stopped<T>(
    work: impl Future<Output = Result<T, WorkError>>,
) -> Result<T, WorkError> {
    tokio::select! {
        biased;
        ended = work => ended,
        () = stop_signal() => Err(WorkError::Stopped),
    }
}

impl Gate {
    fn new(free: usize) -> Self {
        Self(Mutex::new(GateState {
            free,
            waiters: VecDeque::new(),
        }))
    }

    fn state(&self) -> MutexGuard<'_, GateState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn enter(&self, deadline: Instant) -> Option<Pass<'_>> {
        loop {
            let woken = {
                let mut state = self.state();
                if state.free > 0 {
                    state.free -= 1;
                    return Some(Pass(self));
                }
                if Instant::now() >= deadline {
                    return None;
                }
                // While no connection comes back, nothing else removes those who have given up.
                while state
                    .waiters
                    .pop_front_if(|waiter| waiter.is_closed())
                    .is_some()
                {}
                let (wake, woken) = oneshot::channel();
                state.waiters.push_back(wake);
                woken
            };
            // Look again after a timeout too, or a wake-up that came with it would be lost.
            let _ = tokio::time::timeout_at(deadline.into(), woken).await;
        }
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state();
        state.free += 1;
        while state
            .waiters
            .pop_front()
            .is_some_and(|waiter| waiter.send(()).is_err())
        {}
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_waiter_that_is_overtaken_goes_to_the_back() {
        let (gate, never) = (Gate::new(1), Instant::now() + MAX_DURATION);
        let held = gate.enter(never).await;
        let (mut first, mut second) = (pin!(gate.enter(never)), pin!(gate.enter(never)));
        assert!(
            first.as_mut().now_or_never().is_none() && second.as_mut().now_or_never().is_none()
        );
        assert!(gate.enter(Instant::now()).await.is_none());

        drop(held);
        let again = gate
            .enter(never)
            .now_or_never()
            .expect("the same thread takes it again");
        assert!(first.as_mut().now_or_never().is_none());
        drop(again);
        assert!(first.as_mut().now_or_never().is_none());
        let served = second.await;
        assert!(served.is_some());
        drop(served);
        assert!(first.await.is_some());
    }
}
