//! The open loop: arrivals follow a schedule that the pool's progress does not change.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use bounded_executor::{Executor, Reason};

use super::meter::{Arrival, Meter, TimeHistogram};
use super::pool_watcher::PoolWatcher;
use super::{PreparedWork, StopReason};

pub struct Generator {
    pub pool: Executor,
    pub meter: Arc<Meter>,
    pub watcher: Arc<PoolWatcher>,
    pub work: PreparedWork,
    pub rate: f64,
    pub seed: u64,
    pub began: Instant,
    pub window: Duration,
}

/// What the generator did.
pub struct GeneratorSummary {
    pub offered: u64,
    pub rejected: u64,
    /// How much of the schedule it got through.
    pub covered: Duration,
    /// How late each arrival was offered.
    pub lag: TimeHistogram,
    /// How late the next arrival was when the pool was stopped.
    pub overdue: Duration,
    /// Why it stopped before the end of the schedule, if it did.
    pub stopped_early: Option<StopReason>,
}

/// Times since the start, with exponential gaps. They add up unrounded, so a high rate does not drift.
fn poisson(rate: f64, seed: u64) -> impl Iterator<Item = Duration> {
    let (mut random, mut seconds) = (fastrand::Rng::with_seed(seed), 0.0);
    std::iter::repeat_with(move || {
        seconds -= (1.0 - random.f64()).ln() / rate;
        Duration::from_secs_f64(seconds)
    })
}

impl Generator {
    /// Shuts the pool down at the end. To end it early, stop the pool and unpark this thread.
    pub fn run(self) -> GeneratorSummary {
        let mut summary = GeneratorSummary {
            offered: 0,
            rejected: 0,
            covered: self.window,
            lag: TimeHistogram::default(),
            overdue: Duration::ZERO,
            stopped_early: None,
        };
        for at in poisson(self.rate, self.seed).take_while(|at| *at < self.window) {
            summary.stopped_early = self.offer(self.began + at, &mut summary);
            if summary.stopped_early.is_some() {
                summary.covered = at;
                break;
            }
        }
        if summary.stopped_early.is_none() {
            self.wait_until(self.began + self.window);
        }
        summary.covered = summary.covered.min(self.began.elapsed());
        self.pool.shutdown();
        summary
    }

    /// Submits one arrival at its time. Returns a reason if no more should follow.
    fn offer(&self, due: Instant, summary: &mut GeneratorSummary) -> Option<StopReason> {
        let lag = self.wait_until(due);
        let submitted = if self.pool.is_shut_down() {
            Err(Reason::ShutDown)
        } else {
            self.work.submit(&self.pool, Arrival::new(&self.meter, due))
        };
        match submitted {
            Ok(()) => {}
            Err(Reason::NoThread(_)) => return Some(StopReason::NoThread),
            Err(Reason::ShutDown) => {
                summary.overdue = lag;
                return Some(StopReason::OutOfTime);
            }
            Err(_) => summary.rejected += 1,
        }
        summary.offered += 1;
        summary.lag.record(lag);
        let no_connection = self
            .meter
            .connect_failure()
            .map(|_| StopReason::NoConnection);
        no_connection.or(self.watcher.limit())
    }

    /// Returns how long after `due` it woke up. It sleeps, because spinning would take a core from the pool.
    fn wait_until(&self, due: Instant) -> Duration {
        loop {
            let now = Instant::now();
            if now >= due || self.pool.is_shut_down() {
                return now.saturating_duration_since(due);
            }
            thread::park_timeout(due - now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_are_exponential_around_the_rate() {
        let times = Vec::from_iter(poisson(1000.0, 31).take(100_001));
        let gaps = times.windows(2).map(|pair| pair[1] - pair[0]);
        let above_mean = gaps.filter(|gap| gap.as_micros() >= 1000).count();
        assert!((99.0..101.0).contains(&times[100_000].as_secs_f64()));
        // One in e.
        assert!((36_300..37_300).contains(&above_mean), "{above_mean}");
    }
}
