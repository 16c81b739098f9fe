use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;

use crate::lab::harness::{Check, DEADLINE, Experiment, Held, Lab, Procedure, hold, pool};

pub const EXPERIMENT: Experiment = Experiment {
    name: "growth",
    claim: "With core 2, max 4 and queue 2, seven tasks go: thread, thread, queue, queue, \
        thread, thread, refused.",
    why: "Below the core size a task starts a thread. After that the queue comes first, and \
        only a full queue starts more threads. Each of those runs the task that started it, \
        so that task overtakes the queue. Threads beyond the core size exit once they have idled \
        for the keep-alive.",
    spring: "The same: this is `ThreadPoolExecutor`'s order. With `allowCoreThreadTimeOut`, core \
        threads expire too.",
    difference: "None.",
    try_next: "Run `chapter31 run growth --queue 3`, or play `exercises/2-growth.pool`.",
    file: file!(),
    needs_database: false,
    procedure: &Procedure {
        setup: SETUP,
        checks: &[GROWS_LAST, OVERTAKES, SHRINKS],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    core: usize,
    queue: usize,
    /// Set once the tasks have ended. It is so short that it elapses with no sleep.
    final_keep_alive: Duration,
}

const SETUP: Setup = Setup {
    core: 2,
    queue: 2,
    final_keep_alive: Duration::from_nanos(1),
};

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let orders = lab.build(lab.with_options(pool("orders", setup.core, setup.queue).max(4)))?;

    let mut tasks = Vec::new();
    let mut places = Vec::new();
    for number in 1..=7 {
        let threads_before = orders.snapshot().threads;
        let task = hold(&orders, format!("task {number}")).await?;
        let has_grown = orders.snapshot().threads > threads_before;
        places.push(if has_grown { "thread" } else { task.state() });
        tasks.push(task);
    }
    let expected = "thread, thread, queued, queued, thread, thread, refused";
    lab.check(GROWS_LAST, expected, places.join(", "));
    let observed = format!("third {}, fifth {}", tasks[2].state(), tasks[4].state());
    lab.check(OVERTAKES, "third queued, fifth running", observed);

    join_all(tasks.into_iter().map(Held::release)).await;
    let before = orders.snapshot().threads;
    orders.set_keep_alive(setup.final_keep_alive)?;
    orders.at_rest(DEADLINE).await?;
    let observed = format!("{before} threads, then {}", orders.snapshot().threads);
    lab.check(SHRINKS, "4 threads, then 2", observed);
    Ok(())
}

const GROWS_LAST: Check<Setup> = Check {
    label: "pool grows only once its queue is full",
    fails_when: "the core size is the maximum",
    control: |setup| setup.core = 4,
};
const OVERTAKES: Check<Setup> = Check {
    label: "extra thread runs the newcomer ahead of the queue",
    fails_when: "the queue has room for the newcomer",
    control: |setup| setup.queue = 3,
};
const SHRINKS: Check<Setup> = Check {
    label: "idle threads expire down to the core size",
    fails_when: "the keep-alive is an hour",
    control: |setup| setup.final_keep_alive = Duration::from_secs(3600),
};
