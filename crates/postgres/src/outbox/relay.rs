//! A relay's settings, and the handle that stops it.

use std::time::Duration;

use bounded_executor::{BoxError, Executor};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::Message;
use super::delivery::Deliveries;
use super::pump::Pump;
use super::session::Session;
use crate::{ConnectOptions, Error};

/// Settings for a [`Relay`], from [`Outbox::relay`](crate::Outbox::relay).
#[derive(Debug, Clone)]
#[must_use]
pub struct RelayBuilder {
    options: ConnectOptions,
    executor: Executor,
    retries: Retries,
    poll_interval: Duration,
    delivery_timeout: Duration,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Retries {
    pub(super) max_attempts: u32,
    pub(super) first_delay: Duration,
    pub(super) longest_delay: Duration,
}

/// Keeps a delay within what a timestamp can hold.
const A_YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

impl RelayBuilder {
    pub(super) fn new(options: ConnectOptions, executor: Executor) -> Self {
        let retries = Retries {
            max_attempts: 20,
            first_delay: Duration::from_secs(1),
            longest_delay: Duration::from_secs(300),
        };
        Self {
            options,
            executor,
            retries,
            poll_interval: Duration::from_secs(1),
            delivery_timeout: Duration::from_secs(60),
        }
    }

    /// A message that has failed this often becomes a dead letter. The default is 20; every
    /// message gets at least one attempt.
    pub fn max_attempts(mut self, attempts: u32) -> Self {
        self.retries.max_attempts = attempts;
        self
    }

    /// The delay after a failure doubles from `first` up to `longest`, less a random part of up to
    /// half. The defaults are 1 second and 5 minutes.
    pub fn backoff(mut self, first: Duration, longest: Duration) -> Self {
        (self.retries.first_delay, self.retries.longest_delay) =
            (first.min(A_YEAR), longest.min(A_YEAR));
        self
    }

    /// How often to look for messages that came with no notification, and for those of relays that
    /// have vanished. The default is 1 second, and the least is 1 millisecond.
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.poll_interval = interval.clamp(Duration::from_millis(1), A_YEAR);
        self
    }

    /// A handler that takes longer is dropped at its next await, and the attempt has failed. The
    /// default is 60 seconds.
    pub fn delivery_timeout(mut self, timeout: Duration) -> Self {
        self.delivery_timeout = timeout;
        self
    }

    /// Connects, and delivers in the background from then on, reconnecting whenever it must.
    ///
    /// `handler` runs on the executor. `Ok` deletes the message; an error or a panic retries it.
    pub async fn start<H, F, E>(self, handler: H) -> Result<Relay, Error>
    where
        H: Fn(Message) -> F + Send + Sync + 'static,
        F: Future<Output = Result<(), E>> + Send + 'static,
        E: Into<BoxError> + 'static,
    {
        let mut keys = Vec::new();
        let session = Session::open(&self.options, self.retries, &[], &mut keys).await?;
        let (stop, stopped) = watch::channel(());
        let (report, reports) = watch::channel(RelayReport::default());
        let deliveries = Deliveries::new(self.executor, handler, self.delivery_timeout);
        let pump = Pump::new(
            self.options,
            self.retries,
            self.poll_interval,
            deliveries,
            stopped,
            report,
        );
        Ok(Relay {
            task: tokio::spawn(pump.run(session, keys)),
            stop,
            reports,
        })
    }
}

/// A running relay. It has one connection of its own, outside the pool.
///
/// Dropping this, or shutting its executor down, stops it as [`stop`](Self::stop) does, with
/// nobody waiting.
#[derive(Debug)]
#[must_use = "dropping a relay stops it"]
pub struct Relay {
    task: JoinHandle<()>,
    stop: watch::Sender<()>,
    reports: watch::Receiver<RelayReport>,
}

/// What a relay has recorded in the database.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub struct RelayReport {
    /// Messages delivered and deleted.
    pub delivered: u64,
    /// Attempts that failed.
    pub failed: u64,
    /// Messages that it holds now.
    pub claimed: usize,
    /// How often it has lost its connection and got another.
    pub reconnects: u64,
}

/// A relay did not stop in time. What it held will be delivered again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the relay did not stop in time, so the {} messages that it held will be delivered again", .0.claimed)]
pub struct RelayUnfinished(pub RelayReport);

impl Relay {
    /// Its counts so far.
    pub fn report(&self) -> RelayReport {
        *self.reports.borrow()
    }

    /// Waits until its counts meet a condition. `None` if it stopped first.
    pub async fn until(&self, condition: impl FnMut(&RelayReport) -> bool) -> Option<RelayReport> {
        self.reports
            .clone()
            .wait_for(condition)
            .await
            .ok()
            .map(|report| *report)
    }

    /// Stops claiming, hands back the messages that have not started, and waits for the rest to end
    /// and be recorded. Stop it before its executor.
    pub async fn stop(self, timeout: Duration) -> Result<RelayReport, RelayUnfinished> {
        let Self {
            mut task,
            stop,
            reports,
        } = self;
        drop(stop);
        let ended = tokio::time::timeout(timeout, &mut task).await;
        task.abort();
        let report = *reports.borrow();
        match ended {
            Ok(Ok(())) => Ok(report),
            _ => Err(RelayUnfinished(report)),
        }
    }
}
