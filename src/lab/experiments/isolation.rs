use anyhow::Result;

use crate::lab::harness::{Claim, Experiment, Lab, hold, pool};

const ISOLATED: Claim = Claim::new(
    "saturated I/O pool does not delay the CPU pool",
    "both kinds of work share a pool",
);
const SHARED: Claim = Claim::new(
    "one shared pool delays CPU work behind I/O",
    "each kind of work has its own pool",
);

pub const EXPERIMENT: Experiment = Experiment {
    name: "isolation",
    claim: "A saturated I/O pool does not delay the CPU pool; one shared pool does.",
    why: "A task that waits on a slow peer holds a thread like any other. In a shared pool, \
        unrelated work queues behind it. A pool for each kind of work confines the damage.",
    spring: "The same, with one executor bean for each kind. Defining any of them turns off \
        Boot's own, so a bare `@Async` then falls to a thread per task.",
    difference: "With several executors and no default, a method that names none is an error.",
    try_next: "Run `executor-choice` to see how each method finds its pool.",
    file: file!(),
    needs_database: false,
    checks: &[ISOLATED, SHARED],
    run: |lab| Box::pin(run(lab)),
};

async fn run(lab: &Lab) -> Result<()> {
    for (claim, is_shared, expected) in [(ISOLATED, false, "running"), (SHARED, true, "queued")] {
        let (io, cpu) = if is_shared != lab.sabotages(claim) {
            let shared = lab.build(pool("shared", 2, 1))?;
            (shared.clone(), shared)
        } else {
            (lab.build(pool("io", 1, 1))?, lab.build(pool("cpu", 1, 1))?)
        };
        let downloads = [
            hold(&io, "download 1").await?,
            hold(&io, "download 2").await?,
        ];
        let compute = hold(&cpu, "compute").await?;
        lab.check(claim, expected, compute.state());
        for task in downloads.into_iter().chain([compute]) {
            task.release().await;
        }
    }
    Ok(())
}
