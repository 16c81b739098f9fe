use std::time::Duration;

use anyhow::Result;
use bounded_executor::{Builder, Executor, named};
use futures_util::FutureExt;
use tokio::runtime::Handle;

use crate::lab::harness::{Check, DEADLINE, Experiment, Gate, Lab, Latch, Procedure, latch, pool};

pub const EXPERIMENT: Experiment = Experiment {
    name: "alternatives",
    claim: "The same burst of five costs different threads, and overloads differently, on each \
        kind of executor.",
    why: "Each has places for three. A pool runs two and queues one. A thread per task runs \
        three on three threads, and tokio runs three on none of their own. All refuse the \
        rest, as does a pool fed by a timer. Only a producer that awaits room is slowed down \
        instead.",
    spring: "`ThreadPoolTaskExecutor`, `SimpleAsyncTaskExecutor` on platform or virtual threads, \
        and `@Scheduled` with `@Async`. `SimpleAsyncTaskExecutor` is unlimited by default. Given a \
        limit, it blocks the caller there, unless it is told to reject.",
    difference: "Every kind has a limit, and the same proxy, policies and counters.",
    try_next: "Run `outbox` for the last alternative, a durable queue between processes.",
    file: file!(),
    needs_database: false,
    procedure: &Procedure {
        setup: SETUP,
        checks: &[POOL, THREADS, TOKIO, BACK_PRESSURE, TIMER],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

/// Three kinds of executor, and then two sources of calls.
#[derive(Clone)]
struct Setup {
    first: fn() -> Builder,
    second: fn() -> Builder,
    third: fn() -> Builder,
    producer: WhenFull,
    timer: WhenFull,
}

const SETUP: Setup = Setup {
    first: || pool("pool", 2, 1),
    second: thread_per_task,
    third: tokio_tasks,
    producer: WhenFull::AwaitRoom,
    timer: WhenFull::Submit,
};

/// What the source of the calls does about a full executor.
#[derive(Clone, Copy)]
enum WhenFull {
    Submit,
    AwaitRoom,
    Skip,
}

const BURST: usize = 5;

fn thread_per_task() -> Builder {
    Executor::builder("threads").thread_per_task(3)
}

fn tokio_tasks() -> Builder {
    Executor::builder("tasks").tokio_tasks(Handle::current(), 3)
}

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let counts = burst(lab, (setup.first)()).await?;
    lab.check(POOL, "2 threads, 2 running, 1 queued, 2 refused", counts);

    let counts = burst(lab, (setup.second)()).await?;
    lab.check(THREADS, "3 threads, 3 running, 0 queued, 2 refused", counts);

    let counts = burst(lab, (setup.third)()).await?;
    lab.check(TOKIO, "0 threads, 3 running, 0 queued, 2 refused", counts);

    let observed = burst_from_producer(lab, setup.producer).await?;
    lab.check(BACK_PRESSURE, "waited: true, 0 refused", observed);

    let counts = burst_from_timer(lab, setup.timer).await?;
    lab.check(TIMER, "2 threads, 2 running, 1 queued, 2 refused", counts);
    Ok(())
}

async fn burst(lab: &Lab, executor: Builder) -> Result<String> {
    let executor = lab.build(executor)?;
    let (answer, remote) = latch();
    for number in 1..=BURST {
        call(&executor, WhenFull::Submit, number, remote.clone()).await;
    }
    count_and_finish(&executor, answer).await
}

async fn burst_from_producer(lab: &Lab, when_full: WhenFull) -> Result<String> {
    let executor = lab.build(pool("awaited", 2, 1))?;
    let (answer, remote) = latch();
    let producer = async {
        for number in 1..=BURST {
            call(&executor, when_full, number, remote.clone()).await;
        }
    };
    // Run the producer as far as it gets before any call is answered, and then to its end.
    let producer = producer.shared();
    let waited = producer.clone().now_or_never().is_none();
    answer.open();
    producer.await;

    executor.shutdown();
    executor.terminated(DEADLINE).await?;
    let refused = executor.snapshot().refused;
    Ok(format!("waited: {waited}, {refused} refused"))
}

async fn burst_from_timer(lab: &Lab, when_full: WhenFull) -> Result<String> {
    let executor = lab.build(pool("timed", 2, 1))?;
    let (answer, remote) = latch();
    let mut timer = tokio::time::interval(Duration::from_millis(1));
    for number in 1..=BURST {
        timer.tick().await;
        call(&executor, when_full, number, remote.clone()).await;
    }
    count_and_finish(&executor, answer).await
}

/// Offers one call, which waits for a remote service. The executor counts any refusal.
async fn call(executor: &Executor, when_full: WhenFull, number: usize, remote: Gate) {
    let body = async move { remote.wait_async().await };
    let work = named(format!("call {number}"), body);
    match when_full {
        WhenFull::Submit => _ = executor.execute_async(work).await,
        WhenFull::AwaitRoom => {
            if let Ok(room) = executor.room().await {
                room.execute_async(work);
            }
        }
        WhenFull::Skip => {
            if let Some(room) = executor.try_room() {
                room.execute_async(work);
            }
        }
    }
}

/// Reads the executor's counts while the calls still wait, and then lets them end.
async fn count_and_finish(executor: &Executor, answer: Latch) -> Result<String> {
    executor.at_rest(DEADLINE).await?;
    let counts = executor.snapshot();
    answer.open();
    executor.shutdown();
    executor.terminated(DEADLINE).await?;
    Ok(format!(
        "{} threads, {} running, {} queued, {} refused",
        counts.threads, counts.running, counts.queued, counts.refused
    ))
}

const POOL: Check<Setup> = Check {
    label: "pool bounds its threads and queues the overflow",
    fails_when: "the queue is larger",
    control: |setup| setup.first = || pool("pool", 2, 3),
};
const THREADS: Check<Setup> = Check {
    label: "thread per task spends a thread on each",
    fails_when: "the tasks run on tokio",
    control: |setup| setup.second = tokio_tasks,
};
const TOKIO: Check<Setup> = Check {
    label: "tokio tasks wait without threads of their own",
    fails_when: "each task gets a thread",
    control: |setup| setup.third = thread_per_task,
};
const BACK_PRESSURE: Check<Setup> = Check {
    label: "awaited admission delays the producer and loses nothing",
    fails_when: "the producer does not wait for room",
    control: |setup| setup.producer = WhenFull::Submit,
};
const TIMER: Check<Setup> = Check {
    label: "timer keeps firing into a full pool",
    fails_when: "the timer skips a tick while the pool is full",
    control: |setup| setup.timer = WhenFull::Skip,
};
