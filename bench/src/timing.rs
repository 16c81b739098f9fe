//! Measures the wall and processor time of a loop.

use std::hint::black_box;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use crossbeam_utils::CachePadded;

const WARM_UP: Duration = Duration::from_millis(20);
const ROUND: Duration = Duration::from_millis(200);
pub const BATCH: u64 = 256;
/// Cores are far apart if a cache line's round trip takes longer.
pub const FAR_NS: f64 = 250.0;

/// Nanoseconds for each task. The processor time is the whole process's.
#[derive(Clone, Copy)]
pub struct Sample {
    pub wall_ns: f64,
    pub cpu_ns: f64,
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The order in which to measure candidates in a round. It rotates, so that changes in the
/// machine's speed affect all alike.
pub fn rotation(round: usize, candidates: usize) -> impl Iterator<Item = usize> {
    (0..candidates).map(move |offset| (round + offset) % candidates)
}

/// Times `work`, which returns how many tasks it ran.
pub fn timed(work: impl FnOnce() -> u64) -> Sample {
    let (wall, cpu) = (Instant::now(), ProcessTime::now());
    let tasks = work() as f64;
    Sample {
        wall_ns: wall.elapsed().as_nanos() as f64 / tasks,
        cpu_ns: cpu.elapsed().as_nanos() as f64 / tasks,
    }
}

/// Repeats a batch, to warm up and then for a round.
pub fn repeat(mut batch: impl FnMut() -> u64) -> Sample {
    let mut during = |time| {
        let (began, mut tasks) = (Instant::now(), 0);
        while began.elapsed() < time {
            tasks += batch();
        }
        tasks
    };
    during(WARM_UP);
    timed(|| during(ROUND))
}

/// Submits a batch, then joins it all.
pub fn handles<H, T>(submit: impl Fn(u64) -> H, join: impl Fn(H) -> T) -> Sample {
    let mut handles = Vec::new();
    repeat(|| {
        handles.extend((0..BATCH).map(&submit));
        handles
            .drain(..)
            .for_each(|handle| _ = black_box(join(handle)));
        BATCH
    })
}

/// The time for a cache line to go to another core and back. It bounds every figure here, and on
/// a virtual machine it changes whenever the host moves a core.
pub fn cache_line_round_trip_ns() -> f64 {
    const TRIPS: u64 = 1000;
    const SAMPLES: u64 = 200;
    let line = CachePadded::new(AtomicU64::new(0));
    let ping_pong = |sample, side| {
        for turn in (sample * TRIPS..(sample + 1) * TRIPS).map(|trip| 2 * trip + side) {
            let mut spins_left = 0..1000;
            while line.load(Acquire) != turn {
                if spins_left.next().is_none() {
                    thread::yield_now();
                }
            }
            line.store(turn + 1, Release);
        }
        TRIPS
    };
    thread::scope(|scope| {
        scope.spawn(|| (0..SAMPLES).for_each(|sample| _ = ping_pong(sample, 1)));
        median(
            (0..SAMPLES)
                .map(|sample| timed(|| ping_pong(sample, 0)).wall_ns)
                .collect(),
        )
    })
}
