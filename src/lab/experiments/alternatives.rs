use std::time::Duration;

use anyhow::Result;
use bounded_executor::{AsyncWork, Executor, Snapshot, named};
use futures_util::FutureExt;
use futures_util::future::maybe_done;
use tokio::runtime::Handle;

use crate::lab::harness::{Claim, DEADLINE, Experiment, Gate, Lab, Latch, latch, pool};

const POOL: Claim = Claim::new(
    "pool bounds its threads and queues the overflow",
    "the queue is larger",
);
const THREADS: Claim = Claim::new(
    "thread per task spends a thread on each",
    "the tasks run on tokio",
);
const TOKIO: Claim = Claim::new(
    "tokio tasks wait without threads of their own",
    "each task gets a thread",
);
const BACK_PRESSURE: Claim = Claim::new(
    "awaited admission delays the producer and loses nothing",
    "the producer does not wait for room",
);
const TIMER: Claim = Claim::new(
    "timer keeps firing into a full pool",
    "the timer waits for each run",
);

pub const EXPERIMENT: Experiment = Experiment {
    name: "alternatives",
    claim: "The same burst of five costs different threads, and overloads differently, on each \
        kind of executor.",
    why: "Each has places for three. A pool runs two and queues one. A thread per task runs \
        three on three threads, and tokio runs three on none of their own. All refuse the \
        rest, as does a pool fed by a timer. Only a producer that awaits room is slowed down \
        instead.",
    spring: "`ThreadPoolTaskExecutor`, `SimpleAsyncTaskExecutor`, virtual threads, Reactor's \
        back-pressure, and `@Scheduled` with `@Async`. The second and third are unlimited by \
        default.",
    difference: "Every kind has a limit, and the same proxy, policies and counters.",
    try_next: "Run `outbox` for the last alternative, a durable queue between processes.",
    file: file!(),
    needs_database: false,
    checks: &[POOL, THREADS, TOKIO, BACK_PRESSURE, TIMER],
    run: |lab| Box::pin(run(lab)),
};

const BURST: usize = 5;

fn call(number: usize, remote: &Gate) -> impl AsyncWork<Output = ()> {
    let remote = remote.clone();
    named(
        format!("call {number}"),
        async move { remote.opened().await },
    )
}

/// What the burst has come to. Then it lets the calls end.
async fn state(executor: &Executor, answer: Option<Latch>) -> Result<String> {
    executor.at_rest(DEADLINE).await?;
    let Snapshot {
        threads,
        running,
        queued,
        refused,
        ..
    } = executor.snapshot();
    drop(answer);
    executor.shutdown();
    executor.terminated(DEADLINE).await?;
    Ok(format!(
        "{threads} threads, {running} running, {queued} queued, {refused} refused"
    ))
}

async fn run(lab: &Lab) -> Result<()> {
    let threads = || Executor::builder("threads").thread_per_task(3);
    let tasks = || Executor::builder("tasks").tokio_tasks(Handle::current(), 3);
    for (claim, expected, executor, sabotaged) in [
        (
            POOL,
            "2 threads, 2 running, 1 queued, 2 refused",
            pool("pool", 2, 1),
            pool("pool", 2, 3),
        ),
        (
            THREADS,
            "3 threads, 3 running, 0 queued, 2 refused",
            threads(),
            tasks(),
        ),
        (
            TOKIO,
            "0 threads, 3 running, 0 queued, 2 refused",
            tasks(),
            threads(),
        ),
    ] {
        let (executor, (answer, remote)) = (
            lab.build(if lab.sabotages(claim) {
                sabotaged
            } else {
                executor
            })?,
            latch(),
        );
        for number in 1..=BURST {
            let _ = executor.execute_async(call(number, &remote)).await;
        }
        lab.check(claim, expected, state(&executor, Some(answer)).await?);
    }

    let (awaited, (answer, remote)) = (lab.build(pool("awaited", 2, 1))?, latch());
    let mut producer = Box::pin(maybe_done(async {
        for number in 1..=BURST {
            if lab.sabotages(BACK_PRESSURE) {
                let _ = awaited.execute_async(call(number, &remote)).await;
            } else if let Ok(room) = awaited.room().await {
                room.execute_async(call(number, &remote));
            }
        }
    }));
    let waited = (&mut producer).now_or_never().is_none();
    answer.open();
    producer.await;
    state(&awaited, None).await?;
    lab.check(
        BACK_PRESSURE,
        "waited: true, 0 refused",
        format!("waited: {waited}, {} refused", awaited.snapshot().refused),
    );

    let (timed, (answer, remote)) = (lab.build(pool("timed", 2, 1))?, latch());
    let answer = Some(answer).filter(|_| !lab.sabotages(TIMER));
    let mut timer = tokio::time::interval(Duration::from_millis(1));
    for number in 1..=BURST {
        timer.tick().await;
        if let (Ok(run), None) = (timed.submit_async(call(number, &remote)).await, &answer) {
            let _ = run.await;
        }
    }
    lab.check(
        TIMER,
        "2 threads, 2 running, 1 queued, 2 refused",
        state(&timed, answer).await?,
    );
    Ok(())
}
