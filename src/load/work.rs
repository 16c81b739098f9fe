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

use super::meter::{Arrival, Fate};
use crate::database::{LabDatabase, require_search_path};

/// A sleeping task looks this often whether it should stop.
const NAP: Duration = Duration::from_millis(100);
/// A statement that takes this much longer than it should has failed.
const STATEMENT_GRACE: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy)]
pub enum Work {
    Sleep(Duration),
    Cpu(Duration),
    Db(Duration),
}

/// [`Work`], with what it needs to run.
pub enum Body {
    Blocking(fn(Duration) -> Fate, Duration),
    Transaction(Database, Handle, Duration),
}

impl Body {
    pub async fn prepare(work: Work, database: Option<(&LabDatabase, usize)>) -> Result<Self> {
        Ok(match work {
            Work::Sleep(length) => Self::Blocking(sleep, length),
            Work::Cpu(length) => Self::Blocking(burn, length),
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
                .map_err(|refusal| refusal.reason()),
            Self::Transaction(db, runtime, length) => {
                let (db, length) = (db.clone(), *length);
                // Boxed once it starts, so that a queued task stays small.
                let task = async move { Box::pin(transact(db, length, arrival)).await };
                let submitted = runtime.block_on(pool.execute_async(task));
                submitted.map_err(|refusal| refusal.reason())
            }
        }
    }
}

/// Logging in is no part of the wait for a connection, so it happens before the run.
async fn open_all(db: &Database, schema: &str, connections: usize) -> Result<()> {
    let all_open = Barrier::new(connections);
    let hold = |_| {
        db.transaction(async {
            require_search_path(db, schema).await?;
            anyhow::Ok(all_open.wait().await)
        })
    };
    // Unordered, or a late connection's error would wait behind those held at the barrier.
    let holds = FuturesUnordered::from_iter((0..connections).map(hold));
    holds.try_for_each(async |_| Ok(())).await
}

fn sleep(length: Duration) -> Fate {
    let began = Instant::now();
    spend(
        length,
        || began.elapsed(),
        |left| thread::sleep(left.min(NAP)),
    )
}

/// By the thread's own clock, which stands still while the thread is preempted.
fn burn(length: Duration) -> Fate {
    if length.is_zero() {
        return Fate::Completed;
    }
    let clock = || {
        let used = ClockId::CLOCK_THREAD_CPUTIME_ID.now();
        Duration::from(used.expect("a thread can read its own clock"))
    };
    let began = clock();
    spend(length, || clock() - began, |_| std::hint::spin_loop())
}

fn spend(length: Duration, spent: impl Fn() -> Duration, step: impl Fn(Duration)) -> Fate {
    loop {
        match length.saturating_sub(spent()) {
            Duration::ZERO => return Fate::Completed,
            _ if stop_requested() => return Fate::CutShort,
            left => step(left),
        }
    }
}

async fn transact(db: Database, length: Duration, arrival: Arrival) {
    let (running, asked, mut lent) = (arrival.start(), Instant::now(), None);
    let transaction = db.transaction(async {
        lent = Some(Instant::now());
        db.execute("select pg_sleep($1)", &[&length.as_secs_f64()])
            .await?;
        anyhow::Ok(())
    });
    let fate = tokio::select! {
        ended = transaction => ended.map_or_else(Fate::Failed, |()| Fate::Completed),
        () = stop_signal() => Fate::CutShort,
    };
    // A task that never got a connection waited until now.
    running.end(fate, Some(lent.unwrap_or_else(Instant::now) - asked));
}
