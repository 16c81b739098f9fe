//! Everything at once. `STRESS_TASKS` and `STRESS_SEED` change the run.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU64};
use std::time::Duration;

use bounded_executor::{Cancellation, Capacity, Executor, Policy, Task, TaskError, fallible};
use fastrand::Rng;
use futures_util::FutureExt;

use crate::support::*;

const PRODUCERS: usize = 6;
const EACH: usize = if cfg!(miri) { 12 } else { 500 };

/// What the tasks themselves saw, to compare with the executor's counters.
struct Records {
    runs: Vec<AtomicU8>,
    drops: Vec<AtomicU8>,
    failed: AtomicU64,
    /// Failures that reached a reader or the handler.
    reported: AtomicU64,
    refused: AtomicU64,
    cancelled: AtomicU64,
}

struct Probe(Arc<Records>, usize);

impl Probe {
    fn run(self) -> Result<usize, &'static str> {
        let Self(records, id) = &self;
        records.runs[*id].fetch_add(1, SeqCst);
        if id % 10 != 0 {
            return Ok(*id);
        }
        records.failed.fetch_add(1, SeqCst);
        // This unwinds without the panic hook, which would flood the output.
        if id % 100 == 0 {
            std::panic::resume_unwind(Box::new(()))
        } else {
            Err("failed")
        }
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        self.0.drops[self.1].fetch_add(1, SeqCst);
    }
}

fn read(records: &Records, id: usize, task: Task<usize, &'static str>) {
    let result = task.join_timeout(DEADLINE).expect("every handle resolves");
    let failed = matches!(result, Err(TaskError::Failed(_) | TaskError::Panicked(_)));
    records.reported.fetch_add(failed.into(), SeqCst);
    assert_eq!(
        records.runs[id].load(SeqCst),
        u8::from(failed || result.is_ok())
    );
    assert_eq!(
        (records.drops[id].load(SeqCst), result.unwrap_or(id)),
        (1, id)
    );
}

fn produce(pool: &Executor, records: &Arc<Records>, first_id: usize, mut rng: Rng) {
    let closes_at = rng.usize(EACH / 2..EACH * 8);
    let mut unread = Vec::new();
    for (step, id) in (first_id..first_id + EACH).enumerate() {
        let probe = Probe(records.clone(), id);
        let work = move || probe.run();
        let submitted = match rng.u8(..10) {
            0..3 => pool
                .execute(fallible(move || work().map(drop)))
                .map(|()| None)
                .ok(),
            3..6 => pool
                .wait_for_room(DEADLINE)
                .map(|room| Some(room.submit(fallible(work))))
                .ok(),
            6 => pool
                .submit_async(fallible(async { work() }))
                .now_or_never()
                .unwrap()
                .map(Some)
                .ok(),
            _ => pool.submit(fallible(work)).map(Some).ok(),
        };
        records
            .refused
            .fetch_add(submitted.is_none().into(), SeqCst);
        if let Some(task) = submitted.flatten() {
            if rng.u8(..5) == 0 && task.cancel() == Cancellation::Stopped {
                records.cancelled.fetch_add(1, SeqCst);
            }
            match rng.u8(..8) {
                0 => read(records, id, task),
                1..4 => drop(task),
                _ => unread.push((id, task)),
            }
        }
        match rng.u16(..200) {
            0 => pool.resize(rng.usize(0..=2), rng.usize(2..=5)).unwrap(),
            1 => pool
                .set_keep_alive(Duration::from_micros(rng.u64(1..2000)))
                .unwrap(),
            2 => _ = pool.prestart(),
            _ if step != closes_at => {}
            _ if rng.bool() => pool.shutdown(),
            _ => pool.shutdown_now(),
        }
    }
    unread
        .into_iter()
        .for_each(|(id, task)| read(records, id, task));
}

fn round(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let cells = || (0..PRODUCERS * EACH).map(|_| AtomicU8::new(0)).collect();
    let [failed, reported, refused, cancelled] = [0; 4].map(AtomicU64::new);
    let records = Arc::new(Records {
        runs: cells(),
        drops: cells(),
        failed,
        reported,
        refused,
        cancelled,
    });
    let policy = Policy::ALL[seed as usize % 4];
    let queues = [
        0.into(),
        1.into(),
        7.into(),
        300.into(),
        Capacity::Unbounded,
    ];
    let queue = queues[rng.usize(usize::from(policy == Policy::DiscardOldest)..queues.len())];
    let handled = records.clone();
    let mut builder = pool(rng.usize(0..=2), rng.usize(2..=4), queue)
        .policy(policy)
        .core_timeout(rng.bool());
    if rng.u8(..4) == 0 {
        builder = builder.observer(|_| ());
    }
    let pool = builder
        .on_failure(move |_| _ = handled.reported.fetch_add(1, SeqCst))
        .build()
        .unwrap();
    std::thread::scope(|scope| {
        for producer in 0..PRODUCERS {
            let (pool, records, rng) = (&pool, &records, rng.fork());
            scope.spawn(move || produce(pool, records, producer * EACH, rng));
        }
    });
    let counts = finish(&pool);
    assert!(records.drops.iter().all(|drops| drops.load(SeqCst) == 1));
    assert!(records.runs.iter().all(|runs| runs.load(SeqCst) <= 1));
    let ran = records
        .runs
        .iter()
        .map(|runs| u64::from(runs.load(SeqCst)))
        .sum();
    assert_eq!(
        (counts.submitted, counts.succeeded + counts.failed),
        ((PRODUCERS * EACH) as u64, ran)
    );
    let seen = [
        &records.failed,
        &records.reported,
        &records.refused,
        &records.cancelled,
    ]
    .map(|count| count.load(SeqCst));
    assert_eq!(
        [
            counts.failed,
            counts.failed,
            counts.refused,
            counts.cancelled
        ],
        seen
    );
    assert!(counts.peak_threads <= 5);
}

#[test]
fn each_task_ends_once_and_each_closure_is_dropped_once() {
    let setting =
        |name, default: u64| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (tasks, first_seed) = (
        setting("STRESS_TASKS", if cfg!(miri) { 288 } else { 300_000 }),
        setting("STRESS_SEED", 31),
    );
    for seed in first_seed..first_seed + tasks.div_ceil((PRODUCERS * EACH) as u64) {
        assert!(
            std::panic::catch_unwind(|| round(seed)).is_ok(),
            "STRESS_SEED={seed}"
        );
    }
}
