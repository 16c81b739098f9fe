//! A relay's defaults, and its start.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bounded_executor::{BoxError, Executor};
use tokio::sync::watch;

use super::Relay;
use super::deliveries::Deliveries;
use super::event_loop::EventLoop;
use super::outcome::Verdict;
use super::settings::Settings;
use super::status::{Status, StatusSender};
use super::store::Store;
use crate::database::Database;
use crate::error::{Error, RelayError};
use crate::outbox::message::Message;

/// Keeps a delay within what a timestamp can hold.
const A_YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
/// Keeps a timeout within what a server setting can hold.
const A_DAY: Duration = Duration::from_secs(24 * 3600);

/// Settings for a [`Relay`], from [`Outbox::relay`](crate::Outbox::relay).
#[derive(Debug, Clone)]
#[must_use]
pub struct RelayBuilder {
    executor: Executor,
    settings: Settings,
    #[cfg(feature = "metrics")]
    metrics: Option<(bounded_executor::Metrics, Arc<str>)>,
}

impl RelayBuilder {
    pub(crate) fn new(db: &Database, schema: &str, executor: Executor) -> Self {
        let settings = Settings {
            options: db.connect_options().clone(),
            schema: schema.to_owned(),
            table: format!("{schema}.task_outbox"),
            topics: None,
            max_attempts: 20,
            first_delay: Duration::from_secs(1),
            max_delay: Duration::from_secs(300),
            poll_interval: Duration::from_secs(1),
            delivery_timeout: Duration::from_secs(60),
            prefetch_timeout: Duration::from_secs(2),
            takeover_timeout: Duration::from_secs(30),
        };
        Self {
            executor,
            settings,
            #[cfg(feature = "metrics")]
            metrics: db.metrics(),
        }
    }

    /// Claims only messages of these topics. Without this, a relay takes every topic, also those
    /// that its handler does not know.
    pub fn topics(mut self, topics: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let distinct: BTreeSet<String> = topics.into_iter().map(Into::into).collect();
        self.settings.topics = Some(Vec::from_iter(distinct));
        self
    }

    /// A message that has failed this often becomes a dead letter. The default is 20; every
    /// message gets at least one attempt.
    pub fn max_attempts(mut self, attempts: u32) -> Self {
        self.settings.max_attempts = attempts;
        self
    }

    /// The delay after a failure doubles from `first` up to `longest`, less a random part of up to
    /// half. The defaults are 1 second and 5 minutes.
    pub fn backoff(mut self, first: Duration, longest: Duration) -> Self {
        self.settings.first_delay = first.min(A_YEAR);
        self.settings.max_delay = longest.min(A_YEAR);
        self
    }

    /// How often to look for messages that came with no notification, and for those of relays that
    /// have vanished. The default is 1 second, and the least is 1 millisecond.
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.settings.poll_interval = interval.clamp(Duration::from_millis(1), A_YEAR);
        self
    }

    /// A handler that takes longer is dropped at its next await, and the attempt has failed. One
    /// that blocks its thread cannot be dropped, and shows in [`Relay::health`]. The default is 60
    /// seconds.
    pub fn delivery_timeout(mut self, timeout: Duration) -> Self {
        self.settings.delivery_timeout = timeout;
        self
    }

    /// A message that has waited this long in the executor's queue goes back to the table, for any
    /// relay to take. That costs it no attempt. The default is 2 seconds, and the least is 1
    /// millisecond.
    pub fn prefetch_timeout(mut self, timeout: Duration) -> Self {
        self.settings.prefetch_timeout = timeout.clamp(Duration::from_millis(1), A_YEAR);
        self
    }

    /// If this relay freezes or is cut off for this long, others take over its messages. The
    /// default is 30 seconds, and the least is 1 second.
    pub fn takeover_timeout(mut self, timeout: Duration) -> Self {
        self.settings.takeover_timeout = timeout.clamp(Duration::from_secs(1), A_DAY);
        self
    }

    /// Connects, and delivers in the background from then on, reconnecting whenever it must.
    ///
    /// `handler` runs on the executor. `Ok(())` deletes the message, an error or a panic retries it,
    /// and a [`Verdict`] can say more. The handler is cloned for each message, with all that it
    /// captures, so put state that is shared or large in an `Arc`.
    ///
    /// A relay that could deliver nothing does not start: see [`RelayError`].
    pub async fn start<H, F, V, E>(self, handler: H) -> Result<Relay, Error>
    where
        H: FnOnce(Message) -> F + Clone + Send + Sync + 'static,
        F: Future<Output = Result<V, E>> + Send + 'static,
        V: Into<Verdict>,
        E: Into<BoxError> + 'static,
    {
        let (executor, settings) = (self.executor, Arc::new(self.settings));
        if executor.is_shut_down() {
            return Err(RelayError::ExecutorShutDown(executor.name().into()).into());
        }
        if settings.topics.as_ref().is_some_and(Vec::is_empty) {
            return Err(RelayError::NoTopics.into());
        }
        // Boxed, to keep the caller's future small.
        let store = Box::pin(Store::open(&settings)).await?;
        let (stop, stopped) = watch::channel(());
        let (sender, status) = watch::channel(Status::default());
        #[cfg(feature = "metrics")]
        let observer = self.metrics.map(|metrics| {
            super::metrics::export(
                &metrics,
                &settings,
                executor.name(),
                super::RelayProbe(status.clone()),
            )
        });
        #[cfg(not(feature = "metrics"))]
        let observer = None;
        let deliveries = Deliveries::new(executor, handler, observer.clone(), &settings);
        let event_loop = EventLoop::new(settings, deliveries, stopped, StatusSender(sender));
        Ok(Relay {
            task: tokio::spawn(event_loop.run(store)),
            stop,
            status,
            _observer: observer,
        })
    }
}
