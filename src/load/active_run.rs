//! One scenario on a fresh pool: offer requests for `--for`, let the backlog drain, then stop the rest.

use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bounded_executor::Executor;
use humantime::format_duration;

use super::connections::Connections;
use super::generator::{Generator, GeneratorSummary};
use super::pool_watcher::PoolWatcher;
use super::request::Application;
use super::{Pool, Run, Scenario, StopReason};
use crate::database::LabDatabase;
use crate::resources;
use crate::ui::output;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// Stopped tasks give up at once, so this much is needed only by a machine that is swamped.
const STOP_DEADLINE: Duration = Duration::from_secs(30);

/// Runs a scenario, and adds what was measured to `runs`. Returns the exit code of a signal that cut it short.
pub async fn measure(
    scenario: &Scenario,
    database: Option<&LabDatabase>,
    signal: &mut Pin<&mut dyn Future<Output = u8>>,
    runs: &mut Vec<Run>,
) -> Result<Option<u8>> {
    let traffic = &scenario.traffic;
    let connections = match database.zip(scenario.connections) {
        None => None,
        Some((lab, count)) => tokio::select! {
            opened = Connections::open(lab, count, scenario) => Some(opened?),
            code = &mut *signal => return Ok(Some(code)),
        },
    };
    let active = ActiveRun::start(scenario, connections)?;
    output::note(format_args!(
        "offering {} a second for {}",
        scenario.rate,
        format_duration(traffic.window)
    ));
    let code = tokio::select! {
        () = active.watch() => None,
        code = &mut *signal => Some(code),
    };
    let run = runs.push_mut(active.finish(code.is_some()).await?);
    if code.is_none() {
        // A shortage of threads or connections is an error. Otherwise a reader would take the
        // limits of the machine or the server for those of the pool.
        ensure!(
            run.stop_reason != StopReason::NoThread,
            resources::NO_THREAD
        );
        if let Some(cause) = &run.connect_failure {
            bail!("{cause}\nCheck that the server is up, and has room for --connections.");
        }
    }
    Ok(code)
}

struct ActiveRun<'a> {
    scenario: &'a Scenario,
    began: Instant,
    offers_ended: Arc<OnceLock<Instant>>,
    application: Arc<Application>,
    callers: Option<Executor>,
    generator: JoinHandle<GeneratorSummary>,
}

fn watched(pool: &Pool, name: &str) -> Result<(Executor, Arc<PoolWatcher>)> {
    let watcher = Arc::new(PoolWatcher::of(pool));
    let observer = Arc::clone(&watcher);
    let builder = pool.builder(name)?.observer(move |event| {
        if let Some(placement) = event.placement {
            observer.observe(placement);
        }
    });
    Ok((builder.build()?, watcher))
}

impl<'a> ActiveRun<'a> {
    fn start(scenario: &'a Scenario, connections: Option<Connections>) -> Result<Self> {
        let traffic = &scenario.traffic;
        let (pool, watcher) = watched(&scenario.pool, "load")?;
        let callers = traffic
            .can_block_callers(&scenario.pool)
            .then(|| watched(&traffic.callers(), "caller"));
        let generator = Generator {
            application: Arc::new(Application {
                traffic: traffic.clone(),
                pool,
                waits_for_room: scenario.pool.policy.is_none(),
                watcher,
                meter: Arc::default(),
                connections,
            }),
            callers: callers.transpose()?,
            runtime: tokio::runtime::Handle::current(),
            rate: scenario.rate,
            began: Instant::now(),
            ended: Arc::default(),
        };
        Ok(Self {
            scenario,
            began: generator.began,
            offers_ended: Arc::clone(&generator.ended),
            application: Arc::clone(&generator.application),
            callers: generator
                .callers
                .as_ref()
                .map(|(callers, _)| callers.clone()),
            generator: thread::Builder::new()
                .name("generator".into())
                .spawn(|| generator.run())
                .context(resources::NO_THREAD)?,
        })
    }

    /// Resolves when the backlog has drained or its time is up, and shows the progress meanwhile.
    async fn watch(&self) {
        let traffic = &self.scenario.traffic;
        let (bar, window_ends) = (
            output::progress_bar(traffic.window.as_millis() as u64),
            self.began + traffic.window,
        );
        while self
            .application
            .pool
            .terminated(POLL_INTERVAL)
            .await
            .is_err()
        {
            let offers_end = self
                .offers_ended
                .get()
                .map_or(window_ends, |ended| window_ends.min(*ended));
            if Instant::now() >= offers_end + traffic.drain {
                break;
            }
            bar.set_position(self.began.elapsed().min(traffic.window).as_millis() as u64);
            if Instant::now() > offers_end {
                bar.set_message("draining");
            }
        }
    }

    /// Abandons the requests and tasks that are left, and collects the figures.
    async fn finish(self, is_interrupted: bool) -> Result<Run> {
        let (elapsed, application) = (self.began.elapsed(), &self.application);
        application.meter.expect_abandonment();
        // The callers stop first, or they would go on to commit when their tasks are abandoned.
        let executors = || self.callers.iter().chain([&application.pool]);
        executors().for_each(Executor::shutdown_now);
        self.generator.thread().unpark();
        for executor in executors() {
            executor.terminated(STOP_DEADLINE).await?;
        }
        let summary = self
            .generator
            .join()
            .map_err(|_| anyhow!("the generator panicked"))?;
        // The next run opens its own, and the server may not have room for both.
        application
            .connections
            .iter()
            .for_each(|connections| connections.db.close());

        let (pool, totals) = (application.pool.snapshot(), application.meter.total());
        let (sums, failed) = (totals.sums, totals.sums.failed + pool.failed);
        Ok(Run {
            scenario: self.scenario.clone(),
            stop_reason: match summary.stopped_early {
                None | Some(StopReason::OutOfTime) if is_interrupted => StopReason::Interrupted,
                stopped_early => stopped_early.unwrap_or(StopReason::Finished),
            },
            is_interrupted,
            covered: summary.covered,
            elapsed,
            offered: summary.offered,
            rejected: sums.rejected,
            discarded: pool.discarded,
            completed: sums.completed.count,
            failed,
            connection_timeouts: sums.connection_timeouts,
            abandoned: summary.offered
                - sums.rejected
                - pool.discarded
                - sums.completed.count
                - failed,
            ran_on_caller: pool.ran_on_caller,
            peak_threads: pool.peak_threads.max(application.watcher.peak_threads()),
            peak_queue_len: application.watcher.peak(),
            wait: totals.wait.percentiles(),
            run: totals.run.percentiles(),
            connection_wait: totals.connection_wait.percentiles(),
            latency: totals.latency.percentiles(),
            sums,
            lag: summary.lag.percentiles(),
            overdue: summary.overdue,
            first_failure: application.meter.first_failure(),
            connect_failure: application.meter.connect_failure().cloned(),
        })
    }
}
