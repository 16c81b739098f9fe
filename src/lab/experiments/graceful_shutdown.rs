use std::time::Duration;

use anyhow::Result;
use bounded_executor::{Executor, fallible, named, stop_requested};

use crate::lab::harness::{
    Check, DEADLINE, Experiment, Lab, Procedure, hold, insert_row, latch, outcome, pool,
};

pub const EXPERIMENT: Experiment = Experiment {
    name: "graceful-shutdown",
    claim: "Draining finishes queued work, stopping now resolves every handle, and a missed \
        deadline names the straggler.",
    why: "Neither kind of shutdown waits; the wait is a separate call with a deadline. Queued \
        database work needs its connections, so they must close after the pool has \
        terminated.",
    spring: "Draining needs both `waitForTasksToCompleteOnShutdown` and an await period, and a \
        `DataSource` that closes after the pool. By default queued tasks are dropped and their \
        `CompletableFuture`s never complete. A missed deadline is a logged warning that names only \
        the executor.",
    difference: "Abandoned tasks say so, and a missed deadline returns what was running and queued.",
    try_next: "Play `exercises/5-shutdown.pool`. No shutdown survives a crash: for that, run \
        `outbox`.",
    file: file!(),
    needs_database: true,
    procedure: &Procedure {
        setup: SETUP,
        checks: &[DRAINS, RESOLVES, STRAGGLER],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    drain: fn(&Executor),
    stop: fn(&Executor),
    late_threads: usize,
}

const SETUP: Setup = Setup {
    drain: Executor::shutdown,
    stop: Executor::shutdown_now,
    late_threads: 1,
};

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    drain(lab, &setup).await?;
    stop_now(lab, &setup).await?;
    miss_deadline(lab, &setup).await
}

async fn drain(lab: &Lab, setup: &Setup) -> Result<()> {
    lab.database_with_table().await?;
    let db = lab.own_database(|db| db)?;
    let workers = lab.build(pool("draining", 1, 1))?;
    let busy = hold(&workers, "busy").await?;
    let task_db = db.clone();
    let write = fallible(async move { insert_row(&task_db, "drained").await });
    let queued = workers.submit_async(named("write", write)).await?;

    lab.action("shutdown");
    (setup.drain)(&workers);
    busy.release().await;
    workers.terminated(DEADLINE).await?;
    // The connections close last, because the queued task needed one.
    db.close();

    let queued = outcome(queued.await.map(|()| "done"));
    let row = lab.row_state("drained").await?;
    lab.check(
        DRAINS,
        "done, row committed",
        format!("{queued}, row {row}"),
    );
    Ok(())
}

async fn stop_now(lab: &Lab, setup: &Setup) -> Result<()> {
    let workers = lab.build(pool("stopping", 1, 1))?;
    let (release, released) = latch();
    let running = workers.submit(named("running", move || {
        released.wait();
        if stop_requested() {
            "saw the request"
        } else {
            "saw nothing"
        }
    }))?;
    let queued = hold(&workers, "queued").await?;

    lab.action("shutdown now");
    (setup.stop)(&workers);
    release.open();

    let running = outcome(running.await);
    let observed = format!("running: {running}; queued: {}", queued.release().await);
    let expected = "running: saw the request; queued: abandoned";
    lab.check(RESOLVES, expected, observed);
    Ok(())
}

async fn miss_deadline(lab: &Lab, setup: &Setup) -> Result<()> {
    let workers = lab.build(pool("late", setup.late_threads, 1))?;
    let _stuck = hold(&workers, "stuck").await?;
    let _behind = hold(&workers, "behind").await?;

    lab.action("shutdown");
    workers.shutdown();
    let observed = match workers.terminated(Duration::from_millis(10)).await {
        Ok(()) => "terminated".into(),
        Err(left) => format!("{:?} running, {} queued", left.threads, left.queued),
    };
    lab.check(STRAGGLER, r#"["late-1"] running, 1 queued"#, observed);
    Ok(())
}

const DRAINS: Check<Setup> = Check {
    label: "draining finishes queued database work",
    fails_when: "the pool stops now instead of draining",
    control: |setup| setup.drain = Executor::shutdown_now,
};
const RESOLVES: Check<Setup> = Check {
    label: "stopping now resolves every handle",
    fails_when: "the pool drains instead of stopping now",
    control: |setup| setup.stop = Executor::shutdown,
};
const STRAGGLER: Check<Setup> = Check {
    label: "missed deadline names the straggler",
    fails_when: "a second thread takes the queued task, and is late too",
    control: |setup| setup.late_threads = 2,
};
