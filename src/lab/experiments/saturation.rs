use anyhow::{Result, ensure};
use bounded_executor::{Executor, Executors, Policy, proxy, stop_requested};

use crate::lab::harness::{
    Check, ExecutorKind, Experiment, Gate, Lab, Latch, Procedure, await_outcome, latch,
    orders_pool, outcome, thread_name,
};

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
    procedure: &Procedure {
        setup: SETUP,
        checks: &[
            NOT_COMPLETED,
            ONE_QUEUED,
            THIRD_REFUSED,
            FIRST_COMPLETES,
            SECOND_RUNS,
        ],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    executor: ExecutorKind,
    queue: usize,
    policy: Policy,
    shutdown: fn(&Executor),
}

const SETUP: Setup = Setup {
    executor: ExecutorKind::Pool,
    queue: 1,
    policy: Policy::Abort,
    shutdown: Executor::shutdown,
};

struct Worker;

#[proxy("orders")]
impl Worker {
    #[submit]
    fn first(&self, entering: Latch, released: Gate) -> Result<&'static str> {
        entering.open();
        released.wait();
        ensure!(!stop_requested(), "asked to stop");
        Ok("done")
    }

    #[submit]
    fn second(&self, released: Gate) -> String {
        // With `--core 2` this starts at once, and must keep its thread busy too.
        released.wait();
        thread_name()
    }

    #[submit]
    fn third(&self) -> String {
        format!("accepted, and ran on {}", thread_name())
    }
}

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let pool = orders_pool().queue(setup.queue).policy(setup.policy);
    let orders = lab.build_as(setup.executor, lab.with_options(pool))?;
    let worker = WorkerProxy::new(Worker, &Executors::new([orders.clone()])?)?;
    let (entering, entered) = latch();
    let (release, released) = latch();

    // The first task takes the only thread.
    let first = worker.first(entering, released.clone())?;
    entered.opened().await;
    lab.check(NOT_COMPLETED, "Running", format!("{:?}", first.state()));

    // The second takes the only queue slot, so the third has nowhere to go.
    let second = worker.second(released);
    lab.check(ONE_QUEUED, 1, orders.snapshot().queue_len);
    let third = worker.third();

    // Close the pool and let the first task go. Only the third was lost, and its caller was told.
    (setup.shutdown)(&orders);
    release.open();
    lab.check(THIRD_REFUSED, "refused: full", await_outcome(third).await);
    lab.check(FIRST_COMPLETES, "done", outcome(first.await));
    lab.check(SECOND_RUNS, "orders-31-…", await_outcome(second).await);
    Ok(())
}

const NOT_COMPLETED: Check<Setup> = Check {
    label: "submitted is not completed",
    fails_when: "the executor runs each task on its caller",
    control: |setup| setup.executor = ExecutorKind::Synchronous,
};
const ONE_QUEUED: Check<Setup> = Check {
    label: "one queued task",
    fails_when: "the queue has no slot",
    control: |setup| setup.queue = 0,
};
const THIRD_REFUSED: Check<Setup> = Check {
    label: "rejection on caller",
    fails_when: "the queue has a second slot",
    control: |setup| setup.queue = 2,
};
const FIRST_COMPLETES: Check<Setup> = Check {
    label: "running task completes",
    fails_when: "the shutdown asks running tasks to stop",
    control: |setup| setup.shutdown = Executor::shutdown_now,
};
const SECOND_RUNS: Check<Setup> = Check {
    label: "queued task executes",
    fails_when: "the policy is discard-oldest",
    control: |setup| setup.policy = Policy::DiscardOldest,
};
