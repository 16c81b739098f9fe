//! The loops that are timed. `java/Peers.java` has the same ones.

use std::hint::{black_box, spin_loop};
use std::pin::pin;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Barrier, LazyLock};
use std::task::{Context, Waker};
use std::thread;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use crossbeam_utils::CachePadded;

use crate::pools::{Handle, Pool};
use crate::workloads::Workload;

const WARM_UP: Duration = Duration::from_millis(20);
const ROUND: Duration = Duration::from_millis(200);
const BATCH: u64 = 256;
const OUTSTANDING: u64 = 1024;

#[derive(Debug, Clone, Copy)]
pub enum Drill {
    Detached1,
    Detached4,
    Handles,
    RoundTripJoin,
    RoundTripAwait,
    RoundTripSpin,
    Refusal,
    Cpu,
    Trickle,
    Idle,
    WithContext,
    WithTimings,
    LargeCapture,
    LargeResult,
    SharedTarget,
    Futures,
    BackPressure,
    AwaitedRoom,
    Backlog,
    #[cfg(feature = "database")]
    Database,
}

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

async fn latency(call: impl Future) -> f64 {
    let began = Instant::now();
    black_box(call.await);
    began.elapsed().as_nanos() as f64
}

/// The wall time is the median latency of the calls in a round.
fn round_trips(mut batch: impl FnMut() -> Vec<f64>) -> Sample {
    let mut latencies = Vec::new();
    let sample = repeat(|| {
        latencies.extend(batch());
        BATCH
    });
    Sample {
        wall_ns: median(latencies),
        ..sample
    }
}

fn blocking_round_trips(call: impl Fn(u64) -> u64) -> Sample {
    round_trips(|| {
        (0..BATCH)
            .map(|n| pollster::block_on(latency(async { call(n) })))
            .collect()
    })
}

/// Counts tasks that have no handle.
#[derive(Clone, Copy)]
struct Done(&'static CachePadded<AtomicU64>);

impl Done {
    fn new() -> Self {
        Self(Box::leak(Box::default()))
    }

    fn task(self) -> impl FnOnce() + Send {
        move || _ = self.0.fetch_add(1, Release)
    }

    fn reach(self, count: u64) -> u64 {
        loop {
            match self.0.load(Acquire) {
                done if done >= count => return done,
                _ => thread::yield_now(),
            }
        }
    }
}

fn detached(pool: &impl Pool, producers: u64) -> Sample {
    const TASKS: u64 = 200_000;
    let window = OUTSTANDING / producers;
    let produce = || {
        let (done, mut seen) = (Done::new(), 0);
        for sent in 0..TASKS / producers {
            if sent - seen >= window {
                seen = done.reach(sent - window + 1);
            }
            pool.detach(done.task());
        }
        done.reach(TASKS / producers);
    };
    repeat(|| {
        thread::scope(|scope| (0..producers).for_each(|_| _ = scope.spawn(produce)));
        TASKS
    })
}

fn with_every_worker_held<R>(pool: &impl Pool, workers: usize, act: impl FnOnce() -> R) -> R {
    let barrier = Arc::new(Barrier::new(workers + 1));
    for barrier in vec![barrier.clone(); workers] {
        pool.detach(move || _ = (barrier.wait(), barrier.wait()));
    }
    barrier.wait();
    let result = act();
    barrier.wait();
    result
}

fn burn(steps: u64) -> u64 {
    (0..black_box(steps)).fold(black_box(1u64), |state, _| {
        (state ^ state >> 7).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    })
}

static STEPS_IN_10_US: LazyLock<u64> = LazyLock::new(|| {
    let step_ns = (0..99).map(|_| timed(|| (black_box(burn(100_000)), 100_000).1).wall_ns);
    (10_000.0 / median(step_ns.collect())) as u64
});

pub static CALLERS: LazyLock<tokio::runtime::Runtime> =
    LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());

fn in_tokio_task<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> T {
    CALLERS.block_on(CALLERS.spawn(future)).unwrap()
}

pub fn run<P: Pool>(workload: &Workload) -> Sample {
    let pool = Arc::new(P::new(workload.workers, workload.queue));
    let _span = tracing::info_span!("request").entered();
    match workload.drill {
        Drill::Detached1 => detached(&*pool, 1),
        Drill::Detached4 => detached(&*pool, 4),
        Drill::Handles | Drill::WithContext | Drill::WithTimings => {
            handles(|n| pool.submit(move || n), Handle::join)
        }
        Drill::LargeResult => handles(
            |n| pool.submit(move || [n; 512]),
            |handle| handle.join().iter().sum::<u64>(),
        ),
        Drill::LargeCapture => {
            let task = |words: [u64; 16]| move || words.iter().sum::<u64>();
            handles(|n| pool.submit(task(black_box([n; 16]))), Handle::join)
        }
        Drill::SharedTarget => {
            let (target, task) = (Arc::new(31), |target: Arc<u64>, n| move || *target + n);
            handles(|n| pool.submit(task(target.clone(), n)), Handle::join)
        }
        Drill::Cpu => {
            let steps = *STEPS_IN_10_US;
            handles(|_| pool.submit(move || burn(steps)), Handle::join)
        }
        Drill::RoundTripJoin => blocking_round_trips(|n| pool.call(move || n)),
        Drill::RoundTripSpin => blocking_round_trips(|n| {
            let mut handle = pin!(Handle::wait(pool.submit(move || n)));
            loop {
                match handle
                    .as_mut()
                    .poll(&mut Context::from_waker(Waker::noop()))
                {
                    std::task::Poll::Ready(value) => break value,
                    std::task::Poll::Pending => spin_loop(),
                }
            }
        }),
        Drill::RoundTripAwait => round_trips(|| {
            let pool = pool.clone();
            in_tokio_task(async move {
                let mut latencies = Vec::new();
                for n in 0..BATCH {
                    latencies
                        .push(latency(async { Handle::wait(pool.submit(move || n)).await }).await);
                }
                latencies
            })
        }),
        Drill::Futures => repeat(|| {
            let pool = pool.clone();
            in_tokio_task(async move {
                for _ in 0..16 {
                    let mut handles = Vec::new();
                    for n in 0..BATCH {
                        handles.push(pool.submit_future(async move { n }).await);
                    }
                    for handle in handles {
                        black_box(Handle::wait(handle).await);
                    }
                }
                16 * BATCH
            })
        }),
        Drill::Refusal => with_every_worker_held(&*pool, workload.workers, || {
            while pool.offer(|| ()) {}
            repeat(|| (0..4096).filter(|_| !black_box(&pool).offer(|| ())).count() as u64)
        }),
        Drill::Trickle => repeat(|| {
            pool.detach(|| ());
            thread::sleep(Duration::from_millis(1));
            1
        }),
        Drill::Idle => {
            handles(|n| pool.submit(move || n), Handle::join);
            timed(|| (thread::sleep(Duration::from_secs(1)), 1).1)
        }
        Drill::BackPressure => repeat(|| {
            let done = Done::new();
            (0..8192).for_each(|_| pool.detach_when_free(done.task()));
            done.reach(8192)
        }),
        Drill::AwaitedRoom => repeat(|| {
            let (pool, done) = (pool.clone(), Done::new());
            in_tokio_task(async move {
                for _ in 0..8192 {
                    pool.detach_awaiting_room(done.task()).await;
                }
            });
            done.reach(8192)
        }),
        #[cfg(feature = "database")]
        Drill::Database => unreachable!("these workloads have loops of their own"),
        Drill::Backlog => timed(|| {
            let done = Done::new();
            with_every_worker_held(&*pool, workload.workers, || {
                (0..10_000_000).for_each(|_| pool.detach(done.task()))
            });
            done.reach(10_000_000)
        }),
    }
}

/// The time for a cache line to go to another core and back. It bounds every figure here, and on
/// a virtual machine it changes whenever the host moves a core.
pub fn cache_line_round_trip_ns() -> f64 {
    const TRIPS: u64 = 1000;
    const SPELLS: u64 = 200;
    let line = CachePadded::new(AtomicU64::new(0));
    let play = |spell, side| {
        for turn in (spell * TRIPS..(spell + 1) * TRIPS).map(|trip| 2 * trip + side) {
            let mut patience = 0..1000;
            while line.load(Acquire) != turn {
                if patience.next().is_none() {
                    thread::yield_now();
                }
            }
            line.store(turn + 1, Release);
        }
        TRIPS
    };
    thread::scope(|scope| {
        scope.spawn(|| (0..SPELLS).for_each(|spell| _ = play(spell, 1)));
        median(
            (0..SPELLS)
                .map(|spell| timed(|| play(spell, 0)).wall_ns)
                .collect(),
        )
    })
}
