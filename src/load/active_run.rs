//! One rate on one fresh pool: offer tasks for `--for`, let the backlog drain, then stop the rest.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use bounded_executor::{Builder, Executor, Snapshot};

use super::generator::{Generator, GeneratorSummary};
use super::meter::Meter;
use super::pool_watcher::PoolWatcher;
use super::{LoadOptions, PreparedWork, Run, StopReason};
use crate::resources;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// Stopped tasks give up at once, so this much is needed only by a machine that is swamped.
const STOP_DEADLINE: Duration = Duration::from_secs(30);

pub struct ActiveRun {
    rate: f64,
    window: Duration,
    drain: Duration,
    began: Instant,
    pool: Executor,
    meter: Arc<Meter>,
    watcher: Arc<PoolWatcher>,
    generator: JoinHandle<GeneratorSummary>,
}

impl ActiveRun {
    /// Starts the generator. `limits` must have the same core, max and queue as `pool`.
    pub fn start(
        pool: Builder,
        limits: &Snapshot,
        work: PreparedWork,
        rate: f64,
        options: &LoadOptions,
    ) -> Result<Self> {
        let watcher = Arc::new(PoolWatcher::of(limits));
        let observer = Arc::clone(&watcher);
        let pool = pool.observer(move |event| {
            if let Some(placement) = event.placement {
                observer.observe(placement);
            }
        });
        let pool = pool.build()?;
        let (meter, began) = (Arc::new(Meter::default()), Instant::now());
        let generator = Generator {
            pool: pool.clone(),
            meter: Arc::clone(&meter),
            watcher: Arc::clone(&watcher),
            work,
            rate,
            seed: options.seed,
            began,
            window: options.window,
        };
        let generator = thread::Builder::new()
            .name("generator".into())
            .spawn(|| generator.run())
            .context(resources::NO_THREAD)?;
        Ok(Self {
            rate,
            window: options.window,
            drain: options.drain,
            began,
            pool,
            meter,
            watcher,
            generator,
        })
    }

    /// Resolves when the backlog has drained or its time is up, and reports the time meanwhile.
    pub async fn watch(&self, progress: impl Fn(Duration)) {
        let mut offer_ends = self.window;
        while self.pool.terminated(POLL_INTERVAL).await.is_err() {
            let elapsed = self.began.elapsed();
            if self.pool.is_shut_down() {
                offer_ends = offer_ends.min(elapsed);
            }
            if elapsed >= offer_ends + self.drain {
                break;
            }
            progress(elapsed);
        }
    }

    /// Abandons the tasks that are left, and collects the figures.
    pub async fn finish(self, is_interrupted: bool) -> Result<Run> {
        let elapsed = self.began.elapsed();
        self.meter.expect_abandonment();
        self.pool.shutdown_now();
        self.generator.thread().unpark();
        self.pool.terminated(STOP_DEADLINE).await?;
        let summary = self.generator.join();
        let summary = summary.map_err(|_| anyhow!("the generator panicked"))?;

        let (pool, totals) = (self.pool.snapshot(), self.meter.total());
        Ok(Run {
            rate: self.rate,
            stop_reason: match summary.stopped_early {
                None | Some(StopReason::OutOfTime) if is_interrupted => StopReason::Interrupted,
                stopped_early => stopped_early.unwrap_or(StopReason::Finished),
            },
            is_interrupted,
            covered: summary.covered,
            elapsed,
            offered: summary.offered,
            rejected: summary.rejected,
            discarded: pool.discarded,
            completed: totals.completed,
            failed: totals.failed + pool.failed,
            abandoned: totals.stopped + pool.abandoned,
            ran_on_caller: pool.ran_on_caller,
            peak_threads: pool.peak_threads,
            peak_queue_len: self.watcher.peak(),
            wait: totals.wait.percentiles(),
            run: totals.run.percentiles(),
            connection_wait: totals.connection_wait.percentiles(),
            lag: summary.lag.percentiles(),
            overdue: summary.overdue,
            first_failure: self.meter.first_failure(),
            connect_failure: self.meter.connect_failure().cloned(),
        })
    }
}
