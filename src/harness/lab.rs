//! What an experiment is given.

use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use bounded_executor::{Builder, Executor};
use task_postgres::Database;
use tokio::sync::Notify;
use tokio_postgres::Client;

use super::{Check, Claim};
use crate::cli::PoolOptions;

/// The run's database, as experiments see it.
#[derive(Clone)]
pub(super) struct Connections {
    pub(super) pool: Database,
    pub(super) witness: Arc<Client>,
}

/// What an experiment has made and found so far.
#[derive(Default)]
pub(super) struct Notes {
    pub(super) checks: Vec<Check>,
    pub(super) executors: Vec<Executor>,
}

pub struct Lab {
    pub(super) orders: PoolOptions,
    pub(super) connections: Option<Connections>,
    pub(super) control: Option<&'static str>,
    pub(super) earlier_executors: Vec<Executor>,
    pub(super) notes: Mutex<Notes>,
    pub(super) progress: Notify,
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
        self.orders
            .apply(Executor::builder("orders").thread_prefix("orders-31-"))
    }

    /// Builds an executor, which is shut down and audited after the experiment.
    pub fn build(&self, executor: Builder) -> Result<Executor> {
        let executor = executor.build()?;
        self.notes().executors.push(executor.clone());
        Ok(executor)
    }

    /// Every executor of this run so far, those of earlier experiments included.
    pub fn executors_used(&self) -> Vec<Executor> {
        [self.earlier_executors.as_slice(), &self.notes().executors].concat()
    }

    fn connections(&self) -> Result<&Connections> {
        self.connections
            .as_ref()
            .context("the experiment must set `needs_database`")
    }

    /// The pool whose leases are counted.
    pub fn database(&self) -> Result<Database> {
        Ok(self.connections()?.pool.clone())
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
