use std::time::Duration;

use anyhow::Result;
use bounded_executor::{Executor, TaskError, fallible, named};
use task_postgres::{Database, Error};
use tokio::sync::oneshot;

use crate::lab::harness::{Check, Experiment, Lab, Procedure, outcome, pool};

pub const EXPERIMENT: Experiment = Experiment {
    name: "connection-starvation",
    claim: "A caller that holds the only connection starves the task that it waits for; \
        submitting after the commit cures it.",
    why: "The transaction keeps its connection until it ends, and it cannot end until the task \
        has had one. With ten connections it takes ten such callers at once. A hook that \
        runs after the commit finds the connection back in the pool.",
    spring: "The task waits for a connection until the timeout, and gets \
        `CannotGetJdbcConnectionException`. `afterCommit` runs before the connection is \
        returned, so waiting for the task there still starves it.",
    difference: "The error says who holds the connections, and hooks run once the lease is back.",
    try_next: "Run `chapter31 load --core 8 --queue 100 --rate 300 --work db:10ms --connections 2`.",
    file: file!(),
    needs_database: true,
    procedure: &Procedure {
        setup: SETUP,
        checks: &[STARVES, CURED],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    connections: usize,
    follow_up: Submit,
}

const SETUP: Setup = Setup {
    connections: 1,
    follow_up: Submit::AfterCommit,
};

#[derive(Clone)]
enum Submit {
    AfterCommit,
    BeforeCommit,
}

/// Submits a task that needs a connection, and waits for it.
async fn query_on_worker(workers: Executor, db: Database) -> Result<String> {
    let query = fallible(async move { db.execute("select 1", &[]).await });
    let task = workers.submit_async(named("query", query)).await?;
    Ok(match task.await {
        Err(TaskError::Failed(Error::Starved { holders, .. })) => {
            let files = Vec::from_iter(holders.iter().map(|holder| holder.location.file()));
            format!("starved, by {files:?}")
        }
        other => outcome(other.map(|_| "got a connection")),
    })
}

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let db = lab.own_database(|db| {
        db.max_connections(setup.connections)
            .lease_timeout(Duration::from_millis(20))
    })?;
    let workers = lab.build(pool("workers", 1, 1))?;

    // The caller holds the only connection while it waits. The error names this file as the holder.
    let caller = db.transaction(query_on_worker(workers.clone(), db.clone()));
    let observed = lab.span("transaction", caller).await?;
    lab.check(STARVES, format!("starved, by {:?}", [file!()]), observed);

    // The cure is to submit the same task once the connection is back in the pool.
    let (report, reported) = oneshot::channel();
    let query = query_on_worker(workers, db.clone());
    let follow_up = async move { _ = report.send(query.await) };
    let caller = async {
        match setup.follow_up {
            Submit::AfterCommit => db.after_commit(follow_up)?,
            Submit::BeforeCommit => follow_up.await,
        }
        anyhow::Ok(())
    };
    db.transaction(lab.span("transaction", caller)).await?;
    lab.check(CURED, "got a connection", reported.await??);
    Ok(())
}

const STARVES: Check<Setup> = Check {
    label: "task starves while its caller holds the only connection",
    fails_when: "there is a second connection",
    control: |setup| setup.connections = 2,
};
const CURED: Check<Setup> = Check {
    label: "task submitted after commit gets the connection",
    fails_when: "the task is submitted before the commit",
    control: |setup| setup.follow_up = Submit::BeforeCommit,
};
