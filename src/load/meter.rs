//! Counts and times tasks, in memory that depends on neither their number nor that of the threads.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;

use super::options::MAX_DURATION;

/// Threads are spread over this many sets of totals, so that they seldom wait for a lock.
const SHARDS: usize = 4;

/// Microseconds, to three significant digits.
pub struct TimeHistogram(Histogram<u64>);

#[derive(Debug, Clone, Copy)]
pub struct Percentiles {
    pub p50: Duration,
    pub p90: Duration,
    pub p99: Duration,
    pub max: Duration,
}

impl Default for TimeHistogram {
    fn default() -> Self {
        let window_and_drain = 2 * MAX_DURATION.as_micros() as u64;
        Self(Histogram::new_with_max(window_and_drain, 3).expect("the bounds are valid"))
    }
}

impl TimeHistogram {
    pub fn record(&mut self, time: Duration) {
        self.0.saturating_record(time.as_micros() as u64);
    }

    fn add(&mut self, other: &Self) {
        self.0.add(&other.0).expect("both have the same bounds");
    }

    pub fn percentiles(&self) -> Option<Percentiles> {
        let at = |quantile| Duration::from_micros(self.0.value_at_quantile(quantile));
        (!self.0.is_empty()).then(|| Percentiles {
            p50: at(0.5),
            p90: at(0.9),
            p99: at(0.99),
            max: at(1.0),
        })
    }
}

/// How a task that started has ended.
pub enum WorkResult {
    Completed,
    Failed(anyhow::Error),
    /// It gave up because the pool was stopped.
    Stopped,
}

#[derive(Default)]
pub struct Totals {
    pub completed: u64,
    pub failed: u64,
    pub stopped: u64,
    pub wait: TimeHistogram,
    pub run: TimeHistogram,
    pub connection_wait: TimeHistogram,
}

#[derive(Default)]
pub struct Meter {
    shards: [Mutex<Totals>; SHARDS],
    is_abandoning: AtomicBool,
    first_failure: OnceLock<String>,
    connect_failure: OnceLock<String>,
}

impl Meter {
    fn shard(&self) -> MutexGuard<'_, Totals> {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static SHARD: usize = THREADS.fetch_add(1, Relaxed) % SHARDS);
        let shard = SHARD.with(|shard| &self.shards[*shard]);
        shard.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// From now on, a task that is dropped unstarted counts with its wait so far. Leaving out the
    /// longest waits would flatter the percentiles.
    pub fn expect_abandonment(&self) {
        self.is_abandoning.store(true, SeqCst);
    }

    pub fn first_failure(&self) -> Option<String> {
        self.first_failure.get().cloned()
    }

    /// The first failure to open a connection. That is a fault of the machine or the server, not of the pool.
    pub fn connect_failure(&self) -> Option<&String> {
        self.connect_failure.get()
    }

    pub fn total(&self) -> Totals {
        let mut total = Totals::default();
        for shard in &self.shards {
            let shard = shard.lock().unwrap_or_else(PoisonError::into_inner);
            total.completed += shard.completed;
            total.failed += shard.failed;
            total.stopped += shard.stopped;
            total.wait.add(&shard.wait);
            total.run.add(&shard.run);
            total.connection_wait.add(&shard.connection_wait);
        }
        total
    }
}

/// A task that has not started. Its wait counts from when it was due, even if it was submitted late.
pub struct Arrival {
    meter: Arc<Meter>,
    due: Instant,
    has_started: bool,
}

pub struct Running {
    arrival: Arrival,
    started: Instant,
}

impl Arrival {
    pub fn new(meter: &Arc<Meter>, due: Instant) -> Self {
        Self {
            meter: Arc::clone(meter),
            due,
            has_started: false,
        }
    }

    pub fn start(mut self) -> Running {
        self.has_started = true;
        Running {
            arrival: self,
            started: Instant::now(),
        }
    }
}

impl Drop for Arrival {
    fn drop(&mut self) {
        if !self.has_started && self.meter.is_abandoning.load(SeqCst) {
            self.meter.shard().wait.record(self.due.elapsed());
        }
    }
}

impl Running {
    pub fn end(self, result: WorkResult, connection_wait: Option<Duration>) {
        let (ran, meter) = (self.started.elapsed(), &self.arrival.meter);
        let mut totals = meter.shard();
        totals.wait.record(self.started - self.arrival.due);
        if let Some(waited) = connection_wait {
            totals.connection_wait.record(waited);
        }
        match result {
            WorkResult::Completed => {
                totals.completed += 1;
                totals.run.record(ran);
            }
            WorkResult::Failed(error) => {
                totals.failed += 1;
                meter.first_failure.get_or_init(|| format!("{error:#}"));
                if let Some(task_postgres::Error::Connect(cause)) = error.downcast_ref() {
                    meter.connect_failure.get_or_init(|| cause.to_string());
                }
            }
            WorkResult::Stopped => totals.stopped += 1,
        }
    }
}
