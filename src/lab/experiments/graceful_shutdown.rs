use std::time::Duration;

use anyhow::Result;
use bounded_executor::{fallible, named, stop_requested};

use crate::lab::harness::{Claim, DEADLINE, Experiment, Lab, hold, latch, mark, outcome, pool};

const DRAINS: Claim = Claim::new(
    "draining finishes queued database work",
    "the connections close first",
);
const RESOLVES: Claim = Claim::new(
    "stopping now resolves every handle",
    "the pool drains instead",
);
const STRAGGLER: Claim = Claim::new(
    "missed deadline names the straggler",
    "the task ends in time",
);

pub const EXPERIMENT: Experiment = Experiment {
    name: "graceful-shutdown",
    claim: "Draining finishes queued work, stopping now resolves every handle, and a missed \
        deadline names the straggler.",
    why: "Neither kind of shutdown waits; the wait is a separate call with a deadline. Queued \
        database work needs its connections, so they must close after the pool has \
        terminated.",
    spring: "Draining needs both `waitForTasksToCompleteOnShutdown` and an await period. By \
        default queued tasks are dropped and their `CompletableFuture`s never complete. A \
        missed deadline is a logged warning.",
    difference: "Abandoned tasks say so, and a missed deadline returns what was running and queued.",
    try_next: "Play `exercises/5-shutdown.pool`. No shutdown survives a crash: for that, run \
        `outbox`.",
    file: file!(),
    needs_database: true,
    checks: &[DRAINS, RESOLVES, STRAGGLER],
    run: |lab| Box::pin(run(lab)),
};

async fn run(lab: &Lab) -> Result<()> {
    lab.database_with_marks().await?;
    let (db, draining) = (
        lab.own_database(|db| db)?,
        lab.build(pool("draining", 1, 1))?,
    );
    let busy = hold(&draining, "busy").await?;
    let write = draining
        .submit_async(named("write", fallible(mark(db.clone(), "drained"))))
        .await?;
    lab.action("shutdown");
    draining.shutdown();
    if lab.sabotages(DRAINS) {
        db.close();
    }
    busy.release().await;
    draining.terminated(DEADLINE).await?;
    db.close();
    let seen = format!(
        "{}, row {}",
        outcome(write.await.map(|()| "done")),
        lab.marked("drained").await?
    );
    lab.check(DRAINS, "done, row committed", seen);

    let (stopping, (release, released)) = (lab.build(pool("stopping", 1, 1))?, latch());
    let body = move || {
        released.wait();
        if stop_requested() {
            "saw the request"
        } else {
            "saw nothing"
        }
    };
    let (running, queued) = (
        stopping.submit(named("running", body))?,
        hold(&stopping, "queued").await?,
    );
    lab.action("shutdown now");
    if lab.sabotages(RESOLVES) {
        stopping.shutdown()
    } else {
        stopping.shutdown_now()
    }
    release.open();
    let seen = format!(
        "running: {}; queued: {}",
        outcome(running.await),
        queued.release().await
    );
    lab.check(
        RESOLVES,
        "running: saw the request; queued: abandoned",
        seen,
    );

    let late = lab.build(pool("late", 1, 1))?;
    let tasks = Some([hold(&late, "stuck").await?, hold(&late, "behind").await?])
        .filter(|_| !lab.sabotages(STRAGGLER));
    lab.action("shutdown");
    late.shutdown();
    let seen = match late
        .terminated(if tasks.is_some() {
            Duration::from_millis(10)
        } else {
            DEADLINE
        })
        .await
    {
        Ok(()) => "terminated".into(),
        Err(left) => format!("{:?} running, {} queued", left.threads, left.queued),
    };
    lab.check(STRAGGLER, r#"["late-1"] running, 1 queued"#, seen);
    Ok(())
}
