//! What a task costs in memory, by counting the allocator's calls.

use std::alloc::System;
use std::hint::black_box;
use std::sync::mpsc;
use std::time::Duration;

use bounded_executor::{Capacity, Executor, fallible};
use futures_util::FutureExt;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const TASKS: u64 = 100_000;

/// Allocations and bytes for each submission to a pool whose one worker is held.
fn cost(
    what: &str,
    queue: impl Into<Capacity>,
    mut submit: impl FnMut(&Executor, u64),
) -> (f64, f64) {
    let pool = Executor::builder("footprint")
        .threads(1)
        .queue(queue)
        .build()
        .unwrap();
    let (_release, released) = mpsc::channel::<()>();
    pool.execute(move || _ = released.recv()).unwrap();
    pool.wait_at_rest(Duration::MAX).unwrap();
    let region = Region::new(ALLOCATOR);
    (0..TASKS).for_each(|n| submit(&pool, n));
    let change = region.change();
    let (allocations, bytes) = (
        change.allocations as f64 / TASKS as f64,
        change.bytes_allocated as f64 / TASKS as f64,
    );
    println!("{what}: {allocations:.2} allocations, {bytes:.1} bytes");
    pool.shutdown_now();
    (allocations, bytes)
}

fn main() {
    let region = Region::new(ALLOCATOR);
    let huge = Executor::builder("huge")
        .threads(1)
        .queue(2_147_483_647)
        .build()
        .unwrap();
    assert!(
        region.change().bytes_allocated < 16 << 10,
        "{:?}",
        huge.snapshot()
    );

    let (allocations, bytes) = cost(
        "detached, three words captured",
        Capacity::Unbounded,
        |pool, n| {
            let words = [n; 3];
            pool.execute(move || _ = black_box(words)).unwrap();
        },
    );
    assert!(allocations < 0.05 && bytes <= 48.0);

    let mut handles = Vec::with_capacity(TASKS as usize);
    let (allocations, bytes) = cost(
        "with a handle, one word captured",
        Capacity::Unbounded,
        |pool, n| {
            handles.push(pool.submit(move || n).unwrap());
        },
    );
    assert!(allocations < 1.05 && bytes <= 80.0);

    let mut handles = Vec::with_capacity(TASKS as usize);
    let (allocations, _) = cost("a small future", Capacity::Unbounded, |pool, n| {
        let submission = pool.submit_async(fallible(async move { Ok::<_, String>(n) }));
        handles.push(submission.now_or_never().unwrap().unwrap());
    });
    assert!(allocations < 1.05);

    let (allocations, _) = cost("refused", 0, |pool, n| {
        assert!(pool.submit(move || [n; 64]).is_err())
    });
    assert!(allocations < 0.001);
}
