//! What an experiment is given.

use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bounded_executor::{Builder, Executor};
use task_postgres::{Database, DatabaseBuilder, Outbox};
use tokio::sync::Notify;
use tokio_postgres::Client;

use super::{Check, Claim};
use crate::timeline::Recorder;
use crate::ui::options::PoolOptions;

/// Only a task that is stuck takes this long to end once its experiment has been dropped.
const STOP_DEADLINE: Duration = Duration::from_secs(1);

/// The run's database, as experiments see it.
#[derive(Clone)]
pub(super) struct Connections {
    pub(super) pool: Database,
    pub(super) witness: Arc<Client>,
    pub(super) schema: String,
    pub(super) secret_address: String,
}

/// What an experiment has made and found so far.
#[derive(Default)]
pub(super) struct Notes {
    pub(super) checks: Vec<Check>,
    pub(super) executors: Vec<Executor>,
    pub(super) databases: Vec<Database>,
    pub(super) used_pool_options: bool,
    /// The trial is over, though a hung or interrupted experiment may still be running.
    is_over: bool,
}

pub struct Lab {
    pub(super) orders: PoolOptions,
    pub(super) connections: Option<Connections>,
    pub(super) control: Option<&'static str>,
    pub(super) earlier_executors: Vec<Executor>,
    pub(super) notes: Mutex<Notes>,
    pub(super) progress: Notify,
    pub(super) recorder: Recorder,
}

impl Lab {
    pub(super) fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The claim holds if the two read the same.
    pub fn check(&self, claim: Claim, expected: impl Display, observed: impl Display) {
        let check = Check::compare(claim.label, expected, observed);
        self.notes().checks.push(check);
        self.progress.notify_one();
    }

    /// Whether this run is the claim's control. The experiment then breaks the mechanism for real,
    /// and makes the same checks.
    pub fn sabotages(&self, claim: Claim) -> bool {
        self.control == Some(claim.control)
    }

    /// The chapter's pool: 1/1/1 and abort, unless the command line changes it.
    pub fn orders(&self) -> Builder {
        self.notes().used_pool_options = true;
        self.orders
            .apply(Executor::builder("orders").thread_prefix("orders-31-"))
    }

    /// An experiment's own variant of that pool, which the command line changes likewise.
    pub fn orders_like(&self, pool: Builder) -> Builder {
        self.notes().used_pool_options = true;
        self.orders.overlay(pool)
    }

    /// Builds an executor, which is shut down and audited after the experiment.
    pub fn build(&self, executor: Builder) -> Result<Executor> {
        let executor = self.recorder.build(executor)?;
        let mut notes = self.notes();
        ensure!(!notes.is_over, "the trial is over");
        notes.executors.push(executor.clone());
        Ok(executor)
    }

    /// Ends the trial. A pool that is left open would hold up the exit for its tasks.
    pub(super) fn stop_executors(&self) {
        let executors = {
            let mut notes = self.notes();
            notes.is_over = true;
            notes.executors.clone()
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

    /// Labels this moment in the picture, for what no executor reports as an event.
    pub fn action(&self, name: &'static str) {
        self.recorder.action(name);
    }

    /// Every executor of this run so far, those of earlier experiments included.
    pub fn executors_used(&self) -> Vec<Executor> {
        [self.earlier_executors.as_slice(), &self.notes().executors].concat()
    }

    pub(super) fn connections(&self) -> Result<&Connections> {
        self.connections
            .as_ref()
            .context("the experiment must set `needs_database`")
    }

    /// The pool whose leases are counted.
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
        self.notes().databases.push(db.clone());
        Ok(db)
    }

    /// A connection outside that pool, to ask the server what it sees.
    pub fn witness(&self) -> Result<&Client> {
        Ok(&self.connections()?.witness)
    }

    /// How many of the pool's sessions the server sees inside a transaction.
    pub async fn transactions_on_server(&self) -> Result<i64> {
        let sql = "select count(*) from pg_stat_activity \
                   where application_name = $1 and state like 'idle in transaction%'";
        Ok(self
            .witness()?
            .query_one(sql, &[&self.database()?.application_name()])
            .await?
            .get(0))
    }
}
