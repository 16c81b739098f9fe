//! The loops that are timed. `java/Peers.java` has the same ones.

use std::hint::{black_box, spin_loop};
use std::pin::pin;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Barrier, LazyLock};
use std::task::{Context, Waker};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

use crate::params::{Params, Scenario};
use crate::pools::{Handle, Pool};
use crate::timing::{BATCH, Sample, handles, median, repeat, timed};
use crate::{conditions, future_io};

const OUTSTANDING: u64 = 1024;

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

    fn wait_for(self, count: u64) -> u64 {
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
                seen = done.wait_for(sent - window + 1);
            }
            pool.detach(done.task());
        }
        done.wait_for(TASKS / producers);
    };
    repeat(|| {
        thread::scope(|scope| (0..producers).for_each(|_| _ = scope.spawn(produce)));
        TASKS
    })
}

pub fn with_workers_blocked<R>(pool: &impl Pool, workers: usize, act: impl FnOnce() -> R) -> R {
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

pub static RUNTIME: LazyLock<tokio::runtime::Runtime> =
    LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());

pub fn in_tokio_task<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> T {
    RUNTIME.block_on(RUNTIME.spawn(future)).unwrap()
}

pub fn run<P: Pool>(params: &Params) -> Sample {
    let pool = Arc::new(P::new(params.workers, params.queue));
    let _span = tracing::info_span!("request").entered();
    match params.scenario {
        Scenario::Detached1 => detached(&*pool, 1),
        Scenario::Detached4 => detached(&*pool, 4),
        Scenario::Handles | Scenario::WithContext | Scenario::WithTimings => {
            handles(|n| pool.submit(move || n), Handle::join)
        }
        Scenario::LargeResult => handles(
            |n| pool.submit(move || [n; 512]),
            |handle| handle.join().iter().sum::<u64>(),
        ),
        Scenario::LargeCapture => {
            let task = |words: [u64; 16]| move || words.iter().sum::<u64>();
            handles(|n| pool.submit(task(black_box([n; 16]))), Handle::join)
        }
        Scenario::SharedTarget => {
            let (target, task) = (Arc::new(31), |target: Arc<u64>, n| move || *target + n);
            handles(|n| pool.submit(task(target.clone(), n)), Handle::join)
        }
        Scenario::Cpu => {
            let steps = *STEPS_IN_10_US;
            handles(|_| pool.submit(move || burn(steps)), Handle::join)
        }
        Scenario::RoundTripJoin => blocking_round_trips(|n| pool.call(move || n)),
        Scenario::RoundTripSpin => blocking_round_trips(|n| {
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
        Scenario::RoundTripAwait => round_trips(|| {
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
        Scenario::Futures => repeat(|| {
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
        Scenario::Refusal => with_workers_blocked(&*pool, params.workers, || {
            while pool.offer(|| ()) {}
            repeat(|| (0..4096).filter(|_| !black_box(&pool).offer(|| ())).count() as u64)
        }),
        Scenario::BusyCore => conditions::on_busy_core(|| {
            let pool = P::new(params.workers, params.queue);
            repeat(|| pool.call(|| 1))
        }),
        Scenario::Paced(rate) => conditions::paced(rate, || pool.detach(|| ())),
        Scenario::ZeroTimeout => unreachable!("only our pool has these waits"),
        Scenario::FutureIo => future_io::run(params.workers, move |conversation| {
            let pool = pool.clone();
            async move { Handle::wait(pool.submit_future(conversation).await).await }
        }),
        Scenario::Idle => {
            handles(|n| pool.submit(move || n), Handle::join);
            timed(|| (thread::sleep(Duration::from_secs(1)), 1).1)
        }
        Scenario::BackPressure => repeat(|| {
            let done = Done::new();
            (0..8192).for_each(|_| pool.detach_when_free(done.task()));
            done.wait_for(8192)
        }),
        Scenario::AwaitedRoom => repeat(|| {
            let (pool, done) = (pool.clone(), Done::new());
            in_tokio_task(async move {
                for _ in 0..8192 {
                    pool.detach_awaiting_room(done.task()).await;
                }
            });
            done.wait_for(8192)
        }),
        Scenario::Backlog => timed(|| {
            let done = Done::new();
            with_workers_blocked(&*pool, params.workers, || {
                (0..10_000_000).for_each(|_| pool.detach(done.task()))
            });
            done.wait_for(10_000_000)
        }),
    }
}
