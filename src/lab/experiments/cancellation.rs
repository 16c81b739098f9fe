use anyhow::Result;
use bounded_executor::{Executor, fallible, named, stop_requested};

use crate::lab::harness::{
    Check, DEADLINE, Experiment, Lab, Procedure, hold, hold_many, insert_row, latch, outcome, pool,
};

pub const EXPERIMENT: Experiment = Experiment {
    name: "cancellation",
    claim: "Cancelling stops a task that is queued, but not one that is running: its commit \
        still lands.",
    why: "A queued task is only marked, and skipped when a worker reaches it, so it fills its \
        slot until then. A running body cannot be interrupted safely. It gets a flag, and \
        unless it reads that flag its transaction commits.",
    spring: "The slot is kept too. `CompletableFuture.cancel(true)` returns true and interrupts \
        nothing, so the future says cancelled while the row is committed. If the method returns a \
        plain `Future`, the worker is interrupted.",
    difference: "`cancel` says whether the body was stopped, and the handle keeps the true result.",
    try_next: "Play `exercises/4-cancel.pool`.",
    file: file!(),
    needs_database: true,
    procedure: &Procedure {
        setup: SETUP,
        checks: &[KEEPS_SLOT, NEVER_RUNS, NOT_STOPPED, COMMITS],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    threads: usize,
    queue: usize,
    tasks_ahead_of_write: usize,
    write_heeds_stop: bool,
}

const SETUP: Setup = Setup {
    threads: 1,
    queue: 1,
    tasks_ahead_of_write: 0,
    write_heeds_stop: false,
};

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let workers = lab.build(pool("workers", setup.threads, setup.queue))?;
    cancel_queued_task(lab, &workers).await?;
    workers.at_rest(DEADLINE).await?;
    cancel_running_task(lab, &workers, setup).await
}

async fn cancel_queued_task(lab: &Lab, workers: &Executor) -> Result<()> {
    let busy = hold(workers, "busy").await?;
    let queued = workers.submit(named("queued", || "ran"))?;
    workers.at_rest(DEADLINE).await?;

    queued.cancel();
    let next = hold(workers, "next").await?;
    lab.check(KEEPS_SLOT, "refused", next.state());
    busy.release().await;
    lab.check(NEVER_RUNS, "cancelled", outcome(queued.await));
    next.release().await;
    Ok(())
}

async fn cancel_running_task(lab: &Lab, workers: &Executor, setup: Setup) -> Result<()> {
    let db = lab.database_with_table().await?;
    let (release, released) = latch();
    let write = fallible(async move {
        let body = async {
            insert_row(&db, "cancelled").await?;
            released.wait_async().await;
            if setup.write_heeds_stop && stop_requested() {
                db.set_rollback_only()?;
            }
            anyhow::Ok(())
        };
        db.transaction(body).await
    });
    let _ahead = hold_many(workers, "ahead", setup.tasks_ahead_of_write).await?;
    let task = workers.submit_async(named("write", write)).await?;
    workers.at_rest(DEADLINE).await?;

    lab.check(NOT_STOPPED, "StillRunning", format!("{:?}", task.cancel()));
    release.open();
    let _ = task.await;
    lab.check(COMMITS, "committed", lab.row_state("cancelled").await?);
    Ok(())
}

const KEEPS_SLOT: Check<Setup> = Check {
    label: "cancelled task keeps its queue slot",
    fails_when: "the queue has a second slot",
    control: |setup| setup.queue = 2,
};
const NEVER_RUNS: Check<Setup> = Check {
    label: "cancelled queued task never runs",
    fails_when: "a second thread starts the task before the cancel",
    control: |setup| setup.threads = 2,
};
const NOT_STOPPED: Check<Setup> = Check {
    label: "cancel says that a running body was not stopped",
    fails_when: "the task is still queued at the cancel",
    control: |setup| setup.tasks_ahead_of_write = 1,
};
const COMMITS: Check<Setup> = Check {
    label: "cancelled running task's commit still lands",
    fails_when: "the body heeds the request to stop",
    control: |setup| setup.write_heeds_stop = true,
};
