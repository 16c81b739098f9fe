//! What a task does. Every kind gives up soon after its pool is stopped.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use bounded_executor::{Executor, Reason, stop_requested, stop_signal};
use futures_util::TryStreamExt;
use futures_util::stream::FuturesUnordered;
use nix::time::ClockId;
use task_postgres::Database;
use tokio::runtime::Handle;
use tokio::sync::Barrier;

use super::meter::{Arrival, WorkResult};
use crate::database::{LabDatabase, require_search_path};

/// How often a sleeping task checks whether it should stop.
const STOP_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A statement that takes this much longer than it should has failed.
const STATEMENT_GRACE: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy)]
pub enum Work {
    Sleep(Duration),
    Cpu(Duration),
    Db(Duration),
}

/// [`Work`], with what it needs to run.
pub enum PreparedWork {
    Blocking(fn(Duration) -> WorkResult, Duration),
    Transaction(Database, Handle, Duration),
}

impl PreparedWork {
    pub async fn prepare(work: Work, database: Option<(&LabDatabase, usize)>) -> Result<Self> {
        Ok(match work {
            Work::Sleep(length) => Self::Blocking(sleep, length),
            Work::Cpu(length) => Self::Blocking(use_cpu, length),
            Work::Db(length) => {
                let (lab, connections) = database.context("db: work needs a database")?;
                let options = lab
                    .options()
                    .application_name(format!("{}_load", lab.schema()));
                let db = Database::builder(options)
                    .max_connections(connections)
                    .statement_timeout(length + STATEMENT_GRACE)
                    .build()?;
                open_all(&db, lab.schema(), connections)
                    .await
                    .with_context(|| format!("cannot open --connections {connections}"))?;
                Self::Transaction(db, Handle::current(), length)
            }
        })
    }

    /// Under caller-runs, this may do the work before it returns.
    pub(super) fn submit(&self, pool: &Executor, arrival: Arrival) -> Result<(), Reason> {
        match self {
            &Self::Blocking(work, length) => pool
                .execute(move || arrival.start().end(work(length), None))
                .map_err(|rejection| rejection.reason()),
            Self::Transaction(db, runtime, length) => {
                let (db, length) = (db.clone(), *length);
                // Boxed once it starts, so that a queued task stays small.
                let task = async move { Box::pin(transact(db, length, arrival)).await };
                let submitted = runtime.block_on(pool.execute_async(task));
                submitted.map_err(|rejection| rejection.reason())
            }
        }
    }
}

/// Opens every connection before the run, so that logging in does not count as waiting for one.
async fn open_all(db: &Database, schema: &str, connections: usize) -> Result<()> {
    let all_open = Barrier::new(connections);
    let hold = |_| {
        db.transaction(async {
            require_search_path(db, schema).await?;
            anyhow::Ok(all_open.wait().await)
        })
    };
    // Take results in any order. In order, one connection's error would never be seen, because
    // the connections before it would wait at the barrier for ever.
    let holds = FuturesUnordered::from_iter((0..connections).map(hold));
    holds.try_for_each(async |_| Ok(())).await
}

fn sleep(length: Duration) -> WorkResult {
    let began = Instant::now();
    spend(
        length,
        || began.elapsed(),
        |left| thread::sleep(left.min(STOP_POLL_INTERVAL)),
    )
}

/// Spins until the thread has used this much CPU time. Time spent preempted does not count.
fn use_cpu(length: Duration) -> WorkResult {
    if length.is_zero() {
        return WorkResult::Completed;
    }
    let clock = || {
        let used = ClockId::CLOCK_THREAD_CPUTIME_ID.now();
        Duration::from(used.expect("a thread can read its own clock"))
    };
    let began = clock();
    spend(length, || clock() - began, |_| std::hint::spin_loop())
}

/// Repeats `step` until `spent` reaches `length` or the pool is stopped.
fn spend(length: Duration, spent: impl Fn() -> Duration, step: impl Fn(Duration)) -> WorkResult {
    loop {
        match length.saturating_sub(spent()) {
            Duration::ZERO => return WorkResult::Completed,
            _ if stop_requested() => return WorkResult::Stopped,
            left => step(left),
        }
    }
}

async fn transact(db: Database, length: Duration, arrival: Arrival) {
    let (running, requested, mut connected) = (arrival.start(), Instant::now(), None);
    let transaction = db.transaction(async {
        connected = Some(Instant::now());
        db.execute("select pg_sleep($1)", &[&length.as_secs_f64()])
            .await?;
        anyhow::Ok(())
    });
    let result = tokio::select! {
        ended = transaction => ended.map_or_else(WorkResult::Failed, |()| WorkResult::Completed),
        () = stop_signal() => WorkResult::Stopped,
    };
    // A task that never got a connection waited until now.
    running.end(
        result,
        Some(connected.unwrap_or_else(Instant::now) - requested),
    );
}
