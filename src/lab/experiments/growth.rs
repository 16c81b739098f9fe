use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;

use crate::lab::harness::{Claim, DEADLINE, Experiment, Held, Lab, hold, pool};

const LADDER: Claim = Claim::new(
    "pool grows only once its queue is full",
    "the core size is the maximum",
);
const OVERTAKES: Claim = Claim::new(
    "extra thread runs the newcomer ahead of the queue",
    "the queue has room for the newcomer",
);
const SHRINKS: Claim = Claim::new(
    "idle threads expire down to the core size",
    "the keep-alive does not elapse",
);

pub const EXPERIMENT: Experiment = Experiment {
    name: "growth",
    claim: "With core 2, max 4 and queue 2, seven tasks go: thread, thread, queue, queue, \
        thread, thread, refused.",
    why: "Below the core size a task starts a thread. After that the queue comes first, and \
        only a full queue starts more threads. Each of those runs the task that started it, \
        which so overtakes the queue. Threads beyond the core size exit once they have idled \
        for the keep-alive.",
    spring: "The same: this is `ThreadPoolExecutor`'s order. Boot also lets core threads expire.",
    difference: "None.",
    try_next: "Run `chapter31 run growth --queue 3`, or play `exercises/2-growth.pool`.",
    file: file!(),
    needs_database: false,
    checks: &[LADDER, OVERTAKES, SHRINKS],
    run: |lab| Box::pin(run(lab)),
};

async fn run(lab: &Lab) -> Result<()> {
    let core = if lab.sabotages(LADDER) { 4 } else { 2 };
    let queue = if lab.sabotages(OVERTAKES) { 3 } else { 2 };
    let orders = lab.build(lab.orders_like(pool("orders", core, queue).max(4)))?;

    let (mut tasks, mut ladder) = (Vec::new(), Vec::new());
    for number in 1..=7 {
        let threads = orders.snapshot().threads;
        let task = hold(&orders, format!("task {number}")).await?;
        ladder.push(if orders.snapshot().threads > threads {
            "thread"
        } else {
            task.state()
        });
        tasks.push(task);
    }
    lab.check(
        LADDER,
        "thread, thread, queued, queued, thread, thread, refused",
        ladder.join(", "),
    );
    lab.check(
        OVERTAKES,
        "third queued, fifth running",
        format!("third {}, fifth {}", tasks[2].state(), tasks[4].state()),
    );

    join_all(tasks.into_iter().map(Held::release)).await;
    let before = orders.snapshot().threads;
    if !lab.sabotages(SHRINKS) {
        // Shortening it makes it elapse, with no sleep.
        orders.set_keep_alive(Duration::from_nanos(1))?;
    }
    orders.at_rest(DEADLINE).await?;
    lab.check(
        SHRINKS,
        "4 threads, then 2",
        format!("{before} threads, then {}", orders.snapshot().threads),
    );
    Ok(())
}
