//! One rate on one fresh pool: the window, the drain and the stop.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use bounded_executor::{Builder, Executor, Snapshot};

use super::backlog::Backlog;
use super::generator::{Generator, Offer};
use super::meter::Meter;
use super::{Body, Ending, LoadOptions, Run};
use crate::resources;

const TICK: Duration = Duration::from_millis(50);
/// Stopped tasks give up at once, so this much is needed only by a machine that is swamped.
const STOP_DEADLINE: Duration = Duration::from_secs(30);

pub struct Trial {
    rate: f64,
    window: Duration,
    drain: Duration,
    began: Instant,
    pool: Executor,
    meter: Arc<Meter>,
    backlog: Arc<Backlog>,
    generator: JoinHandle<Offer>,
}

impl Trial {
    /// `limits` are those of the pool that `pool` builds.
    pub fn start(
        pool: Builder,
        limits: &Snapshot,
        body: Body,
        rate: f64,
        options: &LoadOptions,
    ) -> Result<Self> {
        let backlog = Arc::new(Backlog::of(limits));
        let observer = Arc::clone(&backlog);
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
            backlog: Arc::clone(&backlog),
            body,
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
            backlog,
            generator,
        })
    }

    /// Resolves when the backlog has drained or its time is up, and reports the time meanwhile.
    pub async fn watch(&self, progress: impl Fn(Duration)) {
        let mut closes = self.window;
        while self.pool.terminated(TICK).await.is_err() {
            let elapsed = self.began.elapsed();
            if self.pool.is_shut_down() {
                closes = closes.min(elapsed);
            }
            if elapsed >= closes + self.drain {
                break;
            }
            progress(elapsed);
        }
    }

    /// Abandons whatever is left.
    pub async fn finish(self, is_interrupted: bool) -> Result<Run> {
        let elapsed = self.began.elapsed();
        self.meter.expect_abandonment();
        self.pool.shutdown_now();
        self.generator.thread().unpark();
        self.pool.terminated(STOP_DEADLINE).await?;
        let offer = self.generator.join();
        let offer = offer.map_err(|_| anyhow!("the generator panicked"))?;

        let (pool, tally) = (self.pool.snapshot(), self.meter.total());
        Ok(Run {
            rate: self.rate,
            ending: match offer.cut {
                None | Some(Ending::OutOfTime) if is_interrupted => Ending::Interrupted,
                cut => cut.unwrap_or(Ending::Finished),
            },
            is_interrupted,
            covered: offer.covered,
            elapsed,
            offered: offer.offered,
            rejected: offer.rejected,
            discarded: pool.discarded,
            completed: tally.completed,
            failed: tally.failed + pool.failed,
            abandoned: tally.cut_short + pool.abandoned,
            ran_on_caller: pool.ran_on_caller,
            peak_threads: pool.peak_threads,
            peak_queued: self.backlog.peak(),
            wait: tally.wait.percentiles(),
            run: tally.run.percentiles(),
            connection_wait: tally.connection_wait.percentiles(),
            lag: offer.lag.percentiles(),
            overdue: offer.overdue,
            first_failure: self.meter.first_failure(),
            connect_failure: self.meter.connect_failure().cloned(),
        })
    }
}
