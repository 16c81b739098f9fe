use anyhow::Result;
use bounded_executor::Capacity;

use crate::lab::harness::{Claim, Experiment, Lab, hold, pool};

const NEVER_GROWS: Claim = Claim::new("unbounded queue never reaches max", "the queue has a bound");
const BACKLOG: Claim = Claim::new(
    "unbounded queue refuses nothing while the backlog grows",
    "the queue has a bound",
);

pub const EXPERIMENT: Experiment = Experiment {
    name: "unbounded-queue",
    claim: "Behind an unbounded queue the maximum size is never reached, and the backlog just \
        grows.",
    why: "Extra threads start only when the queue is full, and this one never is. Nor is \
        anything refused, so overload shows only as delay and memory.",
    spring: "This is the default, in the Framework and in Boot: a capacity of 2147483647.",
    difference: "The default queue holds 1024, and an unbounded one must be asked for by name.",
    try_next: "Run `chapter31 inspect` on your own application.yml.",
    file: file!(),
    needs_database: false,
    checks: &[NEVER_GROWS, BACKLOG],
    run: |lab| Box::pin(run(lab)),
};

async fn run(lab: &Lab) -> Result<()> {
    let queue = if lab.sabotages(NEVER_GROWS) {
        Capacity::Bounded(2)
    } else {
        Capacity::Unbounded
    };
    let orders = lab.build(lab.orders_like(pool("orders", 1, 0).max(4).queue(queue)))?;

    let mut tasks = Vec::new();
    for number in 1..=8 {
        tasks.push(hold(&orders, format!("task {number}")).await?);
    }
    let counts = orders.snapshot();
    lab.check(
        NEVER_GROWS,
        "1 of 4 threads",
        format!("{} of {} threads", counts.peak_threads, counts.max),
    );
    lab.check(
        BACKLOG,
        "7 queued, 0 refused",
        format!("{} queued, {} refused", counts.queued, counts.refused),
    );
    Ok(())
}
