use anyhow::{Result, ensure};
use bounded_executor::{Executors, proxy};

use crate::lab::harness::{Claim, Experiment, Gate, Lab, Latch, fate, latch, outcome, thread};

const NOT_COMPLETED: Claim = Claim::new(
    "submitted is not completed",
    "the first task is released early",
);
const ONE_QUEUED: Claim = Claim::new("one queued task", "the queue has no slot");
const REFUSED: Claim = Claim::new("rejection on caller", "the queue has five slots");
const FIRST_COMPLETES: Claim = Claim::new("running task completes", "the first task fails");
const SECOND_RUNS: Claim = Claim::new("queued task executes", "the queue is abandoned");

pub const EXPERIMENT: Experiment = Experiment {
    name: "saturation",
    claim: "With one task running and one queued, the third is refused, and neither accepted one is lost.",
    why: "The pool has one thread and one queue slot. A latch holds the first task on the \
        thread, the second takes the slot, and the third has nowhere to go, so its caller \
        gets the refusal at once. When the latch opens, both accepted tasks finish.",
    spring: "A `ThreadPoolTaskExecutor` with core 1, max 1 and queue 1 throws \
        `TaskRejectedException` on the caller.",
    difference: "The refusal is a value, with the pool's name and counts. A direct submission also \
        gets its closure back.",
    try_next: "Predict which checks fail, then run `chapter31 run saturation --queue 0`, `--max 2` \
        or `--policy caller-runs`.",
    file: file!(),
    needs_database: false,
    checks: &[
        NOT_COMPLETED,
        ONE_QUEUED,
        REFUSED,
        FIRST_COMPLETES,
        SECOND_RUNS,
    ],
    run: |lab| Box::pin(run(lab)),
};

struct Worker {
    broken: bool,
}

#[proxy("orders")]
impl Worker {
    #[submit]
    fn first(&self, entered: Latch, release: Gate) -> Result<&'static str> {
        entered.open();
        release.wait();
        ensure!(!self.broken, "the worker is broken");
        Ok("done")
    }

    #[submit]
    fn second(&self, release: Gate) -> String {
        // A larger pool starts it at once. It must then hold that thread, but never its caller's.
        if thread() != "caller" {
            release.wait();
        }
        thread()
    }

    #[submit]
    fn third(&self) -> String {
        format!("accepted, and ran on {}", thread())
    }
}

async fn run(lab: &Lab) -> Result<()> {
    let orders = lab.build(match lab.orders() {
        pool if lab.sabotages(ONE_QUEUED) => pool.queue(0),
        pool if lab.sabotages(REFUSED) => pool.queue(5),
        pool => pool,
    })?;
    let worker = Worker {
        broken: lab.sabotages(FIRST_COMPLETES),
    };
    let worker = WorkerProxy::new(worker, &Executors::new([orders.clone()])?)?;

    let ((entering, entered), (release, released)) = (latch(), latch());
    let release = Some(release).filter(|_| !lab.sabotages(NOT_COMPLETED));
    let first = worker.first(entering, released.clone())?;
    entered.opened().await;
    if release.is_none() {
        // The pool has one thread, so the first task is over once a later one is.
        worker.third()?.await?;
    }
    lab.check(NOT_COMPLETED, "Running", format!("{:?}", first.state()));

    let second = worker.second(released);
    lab.check(ONE_QUEUED, 1, orders.snapshot().queue_len);

    let third = worker.third();
    if lab.sabotages(SECOND_RUNS) {
        orders.shutdown_now();
    }
    drop(release);
    lab.check(REFUSED, "refused: full", fate(third).await);
    lab.check(FIRST_COMPLETES, "done", outcome(first.await));
    lab.check(SECOND_RUNS, "orders-31-…", fate(second).await);
    Ok(())
}
