use std::time::Duration;

use anyhow::Result;
use bounded_executor::{Executor, fallible, named};

use crate::harness::{Claim, DEADLINE, Experiment, Lab, latch};

const TERMINATED: Claim = Claim::new("executor terminated", "a worker is held on a latch");

pub const EXPERIMENT: Experiment = Experiment {
    name: "termination",
    claim: "After a close, every executor has terminated and every connection is back.",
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
