use anyhow::Result;
use bounded_executor::{Capacity, Executor};

use crate::lab::harness::{Check, Experiment, Lab, Procedure, hold_many};

pub const EXPERIMENT: Experiment = Experiment {
    name: "unbounded-queue",
    claim: "Behind an unbounded queue the maximum size is never reached, and the backlog just \
        grows.",
    why: "Extra threads start only when the queue is full, and this one never is. Nor is \
        anything refused, so overload shows only as delay and memory.",
    spring: "This is `ThreadPoolTaskExecutor`'s default: a capacity of 2147483647.",
    difference: "The default queue holds 1024, and an unbounded one must be asked for by name.",
    try_next: "Run `chapter31 inspect` on your own project.",
    file: file!(),
    needs_database: false,
    procedure: &Procedure {
        setup: SETUP,
        checks: &[NEVER_GROWS, BACKLOG],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    queue: Capacity,
}

const SETUP: Setup = Setup {
    queue: Capacity::Unbounded,
};

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let pool = Executor::builder("orders").core(1).max(4);
    let orders = lab.build(lab.with_options(pool.queue(setup.queue)))?;

    let _tasks = hold_many(&orders, "task", 8).await?;

    let counts = orders.snapshot();
    let threads = format!("{} of {} threads", counts.peak_threads, counts.max);
    lab.check(NEVER_GROWS, "1 of 4 threads", threads);
    let backlog = format!("{} queued, {} refused", counts.queued, counts.refused);
    lab.check(BACKLOG, "7 queued, 0 refused", backlog);
    Ok(())
}

const NEVER_GROWS: Check<Setup> = Check {
    label: "unbounded queue never reaches max",
    fails_when: "the queue has a bound",
    control: |setup| setup.queue = Capacity::Bounded(2),
};
const BACKLOG: Check<Setup> = Check {
    label: "unbounded queue refuses nothing while the backlog grows",
    fails_when: "the queue has a bound",
    control: |setup| setup.queue = Capacity::Bounded(2),
};
