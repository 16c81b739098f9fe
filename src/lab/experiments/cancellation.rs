use anyhow::Result;
use bounded_executor::{fallible, named, stop_requested};

use crate::lab::harness::{Claim, Experiment, Lab, hold, latch, mark, outcome, pool};

const KEEPS_SLOT: Claim = Claim::new(
    "cancelled task keeps its queue slot",
    "the queue has a second slot",
);
const NEVER_RUNS: Claim = Claim::new("cancelled queued task never runs", "nobody cancels it");
const HONEST: Claim = Claim::new(
    "cancel says that a running body was not stopped",
    "the task ends before the cancel",
);
const LANDS: Claim = Claim::new(
    "cancelled running task's commit still lands",
    "the body heeds the request",
);

pub const EXPERIMENT: Experiment = Experiment {
    name: "cancellation",
    claim: "Cancelling stops a task that is queued, but not one that is running: its commit \
        still lands.",
    why: "A queued task is only marked, and skipped when a worker reaches it, so it fills its \
        slot until then. A running body cannot be interrupted safely. It gets a flag, and \
        unless it reads that flag its transaction commits.",
    spring: "The slot is kept too. `CompletableFuture.cancel(true)` returns true and interrupts \
        nothing, so the future says cancelled while the row is committed.",
    difference: "`cancel` says whether the body was stopped, and the handle keeps the true result.",
    try_next: "Play `exercises/4-cancel.pool`.",
    file: file!(),
    needs_database: true,
    checks: &[KEEPS_SLOT, NEVER_RUNS, HONEST, LANDS],
    run: |lab| Box::pin(run(lab)),
};

async fn run(lab: &Lab) -> Result<()> {
    let workers = lab.build(pool(
        "workers",
        1,
        if lab.sabotages(KEEPS_SLOT) { 2 } else { 1 },
    ))?;
    let busy = hold(&workers, "busy").await?;
    let queued = workers.submit(named("queued", || "ran"))?;
    if !lab.sabotages(NEVER_RUNS) {
        queued.cancel();
    }
    lab.check(KEEPS_SLOT, "refused", hold(&workers, "next").await?.state());
    busy.release().await;
    lab.check(NEVER_RUNS, "cancelled", outcome(queued.await));

    let (db, heeds) = (lab.database_with_marks().await?, lab.sabotages(LANDS));
    let ((writing, written), (release, released)) = (latch(), latch());
    let write = async move {
        let body = async {
            mark(db.clone(), "cancelled").await?;
            writing.open();
            released.opened().await;
            if heeds && stop_requested() {
                db.set_rollback_only()
            } else {
                Ok(())
            }
        };
        db.transaction(body).await
    };
    let running = workers
        .room()
        .await?
        .submit_async(named("write", fallible(write)));
    written.opened().await;
    let canceller = running.canceller();
    let early = (!lab.sabotages(HONEST)).then(|| canceller.cancel());
    release.open();
    let _ = running.await;
    lab.check(
        HONEST,
        "StillRunning",
        format!("{:?}", early.unwrap_or_else(|| canceller.cancel())),
    );
    lab.check(LANDS, "committed", lab.marked("cancelled").await?);
    Ok(())
}
