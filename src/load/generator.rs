//! The open loop: it offers each arrival at its time, however far behind the application is.

use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use bounded_executor::{Executor, Reason};
use tokio::runtime::Handle;

use super::StopReason;
use super::arrivals::schedule;

use super::histogram::TimeHistogram;
use super::meter::Arrival;
use super::pool_watcher::PoolWatcher;
use super::request::{Application, request, submit};

pub struct Generator {
    pub application: Arc<Application>,
    /// `None` if no request can be held up, so that the generator submits the tasks itself.
    pub callers: Option<(Executor, Arc<PoolWatcher>)>,
    pub runtime: Handle,
    pub rate: f64,
    pub began: Instant,
    /// Set when the last arrival has been offered.
    pub ended: Arc<OnceLock<Instant>>,
}

/// What the generator did.
pub struct GeneratorSummary {
    pub offered: u64,
    /// How much of the schedule it got through.
    pub covered: Duration,
    /// How late each arrival was offered.
    pub lag: TimeHistogram,
    /// How late the next arrival was when the pool was stopped.
    pub overdue: Duration,
    /// Why it stopped before the end of the schedule, if it did.
    pub stopped_early: Option<StopReason>,
}

impl Generator {
    /// Shuts the callers and then the pool down at the end. To end it early, stop both and unpark this thread.
    pub fn run(self) -> GeneratorSummary {
        let traffic = &self.application.traffic;
        let mut summary = GeneratorSummary {
            offered: 0,
            covered: traffic.window,
            lag: TimeHistogram::default(),
            overdue: Duration::ZERO,
            stopped_early: None,
        };
        // The lengths of the work have a generator of their own, so that they leave the schedule as it is.
        let mut seeds = fastrand::Rng::with_seed(!traffic.seed);
        for at in
            schedule(self.rate, traffic.burst, traffic.seed).take_while(|at| *at < traffic.window)
        {
            summary.stopped_early = self.offer(self.began + at, seeds.u64(..), &mut summary);
            if summary.stopped_early.is_some() {
                summary.covered = at;
                break;
            }
        }
        if summary.stopped_early.is_none() {
            self.wait_until(self.began + traffic.window);
        }
        summary.covered = summary.covered.min(self.began.elapsed());
        self.ended.get_or_init(Instant::now);
        if let Some((callers, _)) = &self.callers {
            callers.shutdown();
            while callers.wait_terminated(Duration::from_secs(60)).is_err() {}
        }
        self.application.pool.shutdown();
        summary.stopped_early = summary.stopped_early.or_else(|| self.limit_reached());
        summary
    }

    /// Offers one arrival at its time. Returns a reason if no more should follow.
    fn offer(&self, due: Instant, seed: u64, summary: &mut GeneratorSummary) -> Option<StopReason> {
        let (application, lag) = (&self.application, self.wait_until(due));
        if application.pool.is_shut_down() {
            summary.overdue = lag;
            return Some(StopReason::OutOfTime);
        }
        let arrival = Arrival::new(&application.meter, due, lag, seed);
        match &self.callers {
            None => self
                .runtime
                .block_on(submit(application, arrival.skip_caller())),
            Some((callers, watcher)) => {
                let application = Arc::clone(application);
                // Boxed once it starts, so that a request that is still queued stays small.
                let request = async move { Box::pin(request(application, arrival)).await };
                match self
                    .runtime
                    .block_on(callers.execute_async(request))
                    .map_err(|rejection| rejection.reason())
                {
                    Ok(()) | Err(Reason::ShutDown) => {}
                    Err(Reason::NoThread(_)) => watcher.lacks_thread(),
                    // Virtual callers have no queue. Tomcat refuses a connection past its limit too.
                    Err(_) => self.application.meter.reject(),
                }
            }
        }
        summary.offered += 1;
        summary.lag.record(lag);
        self.limit_reached()
    }

    fn limit_reached(&self) -> Option<StopReason> {
        let no_connection = self
            .application
            .meter
            .connect_failure()
            .map(|_| StopReason::NoConnection);
        let of_callers = || self.callers.as_ref()?.1.limit();
        no_connection
            .or(self.application.watcher.limit())
            .or_else(of_callers)
    }

    /// Returns how long after `due` it woke up. It sleeps, because spinning would take a core from the pool.
    fn wait_until(&self, due: Instant) -> Duration {
        loop {
            let now = Instant::now();
            if now >= due || self.application.pool.is_shut_down() {
                return now.saturating_duration_since(due);
            }
            thread::park_timeout(due - now);
        }
    }
}
