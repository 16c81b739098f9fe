use anyhow::Result;
use bounded_executor::{fallible, named};

use crate::lab::harness::{Check, DEADLINE, Experiment, Lab, Procedure, hold_many, orders_pool};

pub const EXPERIMENT: Experiment = Experiment {
    name: "termination",
    claim: "After a close, every executor has terminated and every connection is back.",
    why: "A shutdown refuses new work and lets accepted work end. Terminated means more: every \
        worker thread has been joined. A lease is counted until its connection is back in \
        the pool.",
    spring: "By default `close()` does not wait for the workers to exit, so the executor may not \
        have terminated when it returns. With an await period it waits.",
    difference: "A wait that runs out returns what is still running. The chapter describes this check \
        without printing it, so the label is ours.",
    try_next: "Run `graceful-shutdown` to see what becomes of queued work.",
    file: file!(),
    needs_database: true,
    procedure: &Procedure {
        setup: SETUP,
        checks: &[TERMINATED],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    /// Tasks that are still blocked at the shutdown.
    stuck_tasks: usize,
}

const SETUP: Setup = Setup { stuck_tasks: 0 };

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let db = lab.database()?;
    let orders = lab.build(lab.with_options(orders_pool()))?;

    // Use a thread and a connection, so that there is something to close even when this runs alone.
    let task_db = db.clone();
    let query = async move { task_db.transaction(task_db.execute("select 1", &[])).await };
    let task = orders.submit_async(named("query", fallible(query))).await?;
    task.await?;
    let _stuck = hold_many(&orders, "stuck", setup.stuck_tasks).await?;

    lab.action("shutdown");
    let mut still_running = Vec::new();
    for executor in lab.executors_used() {
        executor.shutdown();
        // This waits until every worker that is able to exit has done so.
        executor.at_rest(DEADLINE).await?;
        if !executor.is_terminated() {
            still_running.push(executor.name().to_owned());
        }
    }
    let observed = format!("still running: {still_running:?}, leases: {}", db.leases());
    lab.check(TERMINATED, "still running: [], leases: 0", observed);
    Ok(())
}

const TERMINATED: Check<Setup> = Check {
    label: "executor terminated",
    fails_when: "a task is still blocked at the shutdown",
    control: |setup| setup.stuck_tasks = 1,
};
