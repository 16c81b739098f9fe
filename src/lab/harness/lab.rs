//! What an experiment is given.

use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bounded_executor::{Builder, Executor};
use task_postgres::{Database, DatabaseBuilder, Outbox};
use tokio::sync::Notify;
use tokio_postgres::Client;

use super::{Check, CheckResult, Latch};
use crate::timeline::Recorder;
use crate::ui::options::PoolOptions;

/// Only a task that is stuck takes this long to end once its experiment has been dropped.
const STOP_DEADLINE: Duration = Duration::from_secs(1);

/// The run's database, as experiments see it.
#[derive(Clone)]
pub(super) struct Connections {
    pub(super) pool: Database,
    /// A connection outside `pool`.
    pub(super) monitor: Arc<Client>,
    pub(super) schema: String,
    pub(super) secret_address: String,
}

/// What an experiment has made and found so far.
#[derive(Default)]
pub(super) struct TrialState {
    pub(super) checks: Vec<CheckResult>,
    pub(super) executors: Vec<Executor>,
    pub(super) databases: Vec<Database>,
    /// Latches that open when the experiment ends.
    pub(super) latches: Vec<Latch>,
    pub(super) used_pool_options: bool,
    /// The trial is over, though a hung or interrupted experiment may still be running.
    is_over: bool,
}

/// An experiment builds its executors, reaches the database and makes its checks through this.
pub struct Lab {
    pub(super) pool_options: PoolOptions,
    pub(super) connections: Option<Connections>,
    pub(super) earlier_executors: Vec<Executor>,
    pub(super) state: Mutex<TrialState>,
    /// Notified at each check, which shows the harness that the experiment has not hung.
    pub(super) progress: Notify,
    pub(super) recorder: Recorder,
}

impl Lab {
    pub(super) fn state(&self) -> MutexGuard<'_, TrialState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The check passes if `expected` and `observed` are the same text.
    pub fn check<S>(&self, check: Check<S>, expected: impl Display, observed: impl Display) {
        let result = CheckResult::compare(check.label, expected, observed);
        self.state().checks.push(result);
        self.progress.notify_one();
    }

    /// `pool`, changed by any `--core`, `--max`, `--queue` and `--policy` on the command line.
    pub fn with_options(&self, pool: Builder) -> Builder {
        self.state().used_pool_options = true;
        self.pool_options.overlay(pool)
    }

    /// Builds an executor, which is shut down and audited after the experiment.
    pub fn build(&self, executor: Builder) -> Result<Executor> {
        let executor = self.recorder.build(executor)?;
        let mut state = self.state();
        ensure!(!state.is_over, "the trial is over");
        state.executors.push(executor.clone());
        Ok(executor)
    }

    /// Ends the trial. If a pool were left open, the process would wait for its tasks at exit.
    pub(super) fn stop_executors(&self) {
        let executors = {
            let mut state = self.state();
            state.is_over = true;
            state.latches.clear();
            state.executors.clone()
        };
        executors.iter().for_each(Executor::shutdown_now);
        // A task that is still ending at the exit would be reported as unfinished.
        let began = Instant::now();
        for executor in executors {
            let _ = executor.wait_terminated(STOP_DEADLINE.saturating_sub(began.elapsed()));
        }
    }

    /// Draws `during` as a span in the picture, on the caller's lane.
    pub async fn span<T>(&self, name: &'static str, during: impl Future<Output = T>) -> T {
        self.recorder.span(name, during).await
    }

    /// Labels this moment in the picture. Use it for a step that is no task's event, such as a shutdown.
    pub fn action(&self, name: &'static str) {
        self.recorder.action(name);
    }

    /// Every executor of this run so far, those of earlier experiments included.
    pub fn executors_used(&self) -> Vec<Executor> {
        [self.earlier_executors.as_slice(), &self.state().executors].concat()
    }

    pub(super) fn connections(&self) -> Result<&Connections> {
        self.connections
            .as_ref()
            .context("the experiment must set `needs_database`")
    }

    /// The connection pool that experiments share. A lease that is left in it fails the audit.
    pub fn database(&self) -> Result<Database> {
        Ok(self.connections()?.pool.clone())
    }

    /// The outbox in this run's schema, with no message in it.
    pub async fn empty_outbox(&self) -> Result<Outbox> {
        let Connections { pool, schema, .. } = self.connections()?;
        let outbox = Outbox::open(pool).await?;
        pool.batch_execute(&format!("delete from {schema}.task_outbox"))
            .await?;
        Ok(outbox)
    }

    /// A pool with settings of its own, which is audited and closed after the experiment.
    pub fn own_database(
        &self,
        settings: impl FnOnce(DatabaseBuilder) -> DatabaseBuilder,
    ) -> Result<Database> {
        let Connections { pool, schema, .. } = self.connections()?;
        let options = pool
            .connect_options()
            .clone()
            .application_name(format!("{schema}_own"));
        let db = settings(Database::builder(options)).build()?;
        self.state().databases.push(db.clone());
        Ok(db)
    }

    /// A connection outside every pool, to ask the server what it sees.
    pub(super) fn monitor(&self) -> Result<&Client> {
        Ok(&self.connections()?.monitor)
    }

    /// How many of the shared pool's sessions the server sees inside a transaction.
    pub async fn transactions_on_server(&self) -> Result<i64> {
        let sql = "select count(*) from pg_stat_activity \
                   where application_name = $1 and state like 'idle in transaction%'";
        Ok(self
            .monitor()?
            .query_one(sql, &[&self.database()?.application_name()])
            .await?
            .get(0))
    }
}
