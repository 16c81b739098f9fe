//! The pool's defaults, and the checks on its settings.

use std::hash::{BuildHasher, RandomState};
use std::process;
use std::time::Duration;

use super::Database;
use crate::connect::ConnectOptions;
use crate::pool::{Pool, Settings};

/// The most that PostgreSQL's `max_connections` can be.
const SERVER_LIMIT: usize = 262_143;

/// Settings for a [`Database`], from [`Database::builder`].
#[derive(Debug, Clone)]
#[must_use]
pub struct DatabaseBuilder(Settings);

/// A setting that no [`Database`] can have.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// The number of connections is zero, or more than any server accepts.
    #[error("max_connections must be from 1 to {SERVER_LIMIT}, not {0}")]
    MaxConnections(usize),
    /// The named timeout is zero.
    #[error("{0} must be above zero; for no limit, use Duration::MAX")]
    ZeroTimeout(&'static str),
    /// Two databases would report under one label.
    #[error("these metrics already have a live database named {0:?}")]
    NameInMetrics(String),
}

impl DatabaseBuilder {
    pub(super) fn new(options: ConnectOptions) -> Self {
        Self(Settings {
            options,
            max_connections: 10,
            lease_timeout: Duration::from_secs(10),
            statement_timeout: Duration::from_secs(30),
            max_connection_age: Duration::from_mins(30),
            max_idle_time: Duration::from_mins(10),
            #[cfg(feature = "metrics")]
            metrics: None,
        })
    }

    /// Limits the connections that are open at once. The default is 10.
    pub fn max_connections(mut self, count: usize) -> Self {
        self.0.max_connections = count;
        self
    }

    /// Limits the wait for a free connection. The default is 10 seconds; zero does not wait.
    ///
    /// It also limits the wait while the server refuses a further connection as one too many.
    pub fn lease_timeout(mut self, timeout: Duration) -> Self {
        self.0.lease_timeout = timeout;
        self
    }

    /// Limits the wait for each statement, `COMMIT` included. The default is 30 seconds.
    ///
    /// The client keeps this deadline, so it holds against a frozen server too.
    pub fn statement_timeout(mut self, timeout: Duration) -> Self {
        self.0.statement_timeout = timeout;
        self
    }

    /// Closes a connection once it is this old, or up to a tenth less, but never during a lease.
    /// The default is 30 minutes.
    ///
    /// The next one looks the host up and logs in again, so the pool follows a changed address.
    pub fn max_connection_age(mut self, age: Duration) -> Self {
        self.0.max_connection_age = age;
        self
    }

    /// Closes a connection that nobody has borrowed for this long. The default is 10 minutes.
    pub fn max_idle_time(mut self, time: Duration) -> Self {
        self.0.max_idle_time = time;
        self
    }

    /// Reports the pool in `metrics`, with `name` as the label `database`. The name is in use until
    /// the last clone of the [`Database`] is dropped.
    #[cfg(feature = "metrics")]
    pub fn metrics(mut self, metrics: &bounded_executor::Metrics, name: impl Into<String>) -> Self {
        self.0.metrics = Some((metrics.clone(), name.into()));
        self
    }

    /// Checks the settings. It opens no connection and needs no runtime.
    pub fn build(self) -> Result<Database, BuildError> {
        let mut settings = self.0;
        if !(1..=SERVER_LIMIT).contains(&settings.max_connections) {
            return Err(BuildError::MaxConnections(settings.max_connections));
        }
        for (name, limit) in [
            ("statement_timeout", settings.statement_timeout),
            ("connect_timeout", settings.options.connect_timeout),
            ("max_connection_age", settings.max_connection_age),
            ("max_idle_time", settings.max_idle_time),
        ] {
            if limit.is_zero() {
                return Err(BuildError::ZeroTimeout(name));
            }
        }
        // The pool detects a pooler by how it sets the application name, so there must be one.
        if settings
            .options
            .given_application_name()
            .is_none_or(str::is_empty)
        {
            settings.options = settings.options.application_name(unique_name());
        }
        #[cfg(feature = "metrics")]
        if let Some((metrics, name)) = settings.metrics.take() {
            let mut pool = Pool::new(settings);
            if !pool.export(&metrics, &name) {
                return Err(BuildError::NameInMetrics(name));
            }
            return Ok(Database::new(pool));
        }
        Ok(Database::new(Pool::new(settings)))
    }
}

/// Process ids repeat across containers, so a random part follows.
fn unique_name() -> String {
    let random = RandomState::new().hash_one(());
    format!("task-postgres-{}-{random:016x}", process::id())
}
