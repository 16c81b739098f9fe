use std::time::Duration;

use anyhow::Result;
use bounded_executor::{Executor, fallible, named};

use crate::lab::harness::{Claim, DEADLINE, Experiment, Lab, latch};

const TERMINATED: Claim = Claim::new("executor terminated", "a worker is held on a latch");

pub const EXPERIMENT: Experiment = Experiment {
    name: "termination",
    claim: "After a close, every executor has terminated and every connection is back.",
    why: "A shutdown refuses new work and lets accepted work end. Terminated means more: every \
        worker thread has been joined. A lease is counted until its connection is back in \
        the pool.",
    spring: "The executor is sure to be terminated after the context closes only if an await \
        period is set; otherwise that is a race.",
    difference: "A wait that runs out returns what is still running. The chapter describes this check \
        without printing it, so the label is ours.",
    try_next: "Run `graceful-shutdown` to see what becomes of queued work.",
    file: file!(),
    needs_database: true,
    checks: &[TERMINATED],
    run: |lab| Box::pin(run(lab)),
};

async fn run(lab: &Lab) -> Result<()> {
    let (db, orders) = (lab.database()?, lab.build(lab.orders())?);

    // Real work and a real lease, so that there is something to close even when this runs alone.
    let its_db = db.clone();
    let query = async move { its_db.transaction(its_db.execute("select 1", &[])).await };
    orders
        .submit_async(named("query", fallible(query)))
        .await?
        .await?;

    let (_release, released) = latch();
    let mut patience = DEADLINE;
    if lab.sabotages(TERMINATED) {
        orders.execute(move || released.wait())?;
        patience = Duration::ZERO;
    }

    let mut still_running = Vec::new();
    lab.action("shutdown");
    lab.executors_used().iter().for_each(Executor::shutdown);
    for executor in lab.executors_used() {
        still_running.extend(
            executor
                .terminated(patience)
                .await
                .err()
                .map(|left| left.executor),
        );
    }
    lab.check(
        TERMINATED,
        "still running: [], leases: 0",
        format!("still running: {still_running:?}, leases: {}", db.leases()),
    );
    Ok(())
}
