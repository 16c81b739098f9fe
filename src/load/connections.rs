//! The real connections of a run, behind a [`Gate`] that hands them out as Hikari does.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use bounded_executor::{Policy, stop_signal};
use futures_util::TryStreamExt;
use futures_util::stream::FuturesUnordered;
use task_postgres::Database;
use tokio::sync::Barrier;

use super::Scenario;
use super::gate::Gate;
use super::meter::{Spent, WorkError};
use super::values::MAX_DURATION;
use crate::database::{LabDatabase, require_search_path};

pub struct Connections {
    pub db: Database,
    timeout: Duration,
    gate: Gate,
}

impl Connections {
    /// Opens every connection before the run, so that logging in does not count as waiting for one.
    pub async fn open(lab: &LabDatabase, count: usize, scenario: &Scenario) -> Result<Self> {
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
        let callers_compete = scenario.traffic.caller_in_transaction
            || scenario.pool.policy == Some(Policy::CallerRuns);
        Ok(Self {
            db,
            timeout: scenario.traffic.connection_timeout,
            gate: Gate::new(count, !callers_compete),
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
            () = stop_signal() => Err(WorkError::Stopped),
    ended = work => ended,
        }
}
