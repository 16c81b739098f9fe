use std::time::Duration;

use anyhow::Result;
use bounded_executor::{Executor, TaskError, fallible, named};
use task_postgres::{Database, Error};
use tokio::sync::oneshot;

use crate::lab::harness::{Claim, Experiment, Lab, outcome, pool};

const STARVES: Claim = Claim::new(
    "task starves while its caller holds the only connection",
    "there is a second connection",
);
const CURED: Claim = Claim::new(
    "task submitted after commit gets the connection",
    "it is submitted before the commit",
);

pub const EXPERIMENT: Experiment = Experiment {
    name: "connection-starvation",
    claim: "A caller that holds the only connection starves the task that it waits for; \
        submitting after the commit cures it.",
    why: "The transaction keeps its connection until it ends, and it cannot end until the task \
        has had one. With ten connections it takes ten such callers at once. A hook that \
        runs after the commit finds the connection back in the pool.",
    spring: "The task blocks in the connection pool until its timeout. Spring's `afterCommit` \
        runs before the connection is returned, so waiting for the task there still starves \
        it.",
    difference: "The error says who holds the connections, and hooks run once the lease is back.",
    try_next: "Run `chapter31 load --core 8 --queue 100 --rate 300 --work db:10ms --connections 2`.",
    file: file!(),
    needs_database: true,
    checks: &[STARVES, CURED],
    run: |lab| Box::pin(run(lab)),
};

/// Submits a task that needs a connection, and waits for it.
async fn query_on_worker(workers: Executor, db: Database) -> Result<String> {
    let query = async move {
        db.execute("select 1", &[])
            .await
            .map(|_| "got a connection")
    };
    Ok(
        match workers
            .submit_async(named("query", fallible(query)))
            .await?
            .await
        {
            Err(TaskError::Failed(Error::Starved { holders, .. })) => {
                format!(
                    "starved, by {:?}",
                    Vec::from_iter(holders.iter().map(|holder| holder.location.file()))
                )
            }
            other => outcome(other),
        },
    )
}

async fn run(lab: &Lab) -> Result<()> {
    let connections = if lab.sabotages(STARVES) { 2 } else { 1 };
    let db = lab.own_database(|db| {
        db.max_connections(connections)
            .lease_timeout(Duration::from_millis(20))
    })?;
    let workers = lab.build(pool("workers", 1, 1))?;

    let seen = lab
        .span(
            "transaction",
            db.transaction(query_on_worker(workers.clone(), db.clone())),
        )
        .await?;
    lab.check(STARVES, format!("starved, by {:?}", [file!()]), seen);

    let (report, reported) = oneshot::channel();
    let query = query_on_worker(workers, db.clone());
    let follow_up = async move { _ = report.send(query.await) };
    let caller = async {
        if !lab.sabotages(CURED) {
            return db.after_commit(follow_up);
        }
        follow_up.await;
        Ok(())
    };
    db.transaction(lab.span("transaction", caller)).await?;
    lab.check(CURED, "got a connection", reported.await??);
    Ok(())
}
