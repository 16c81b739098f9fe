use std::{
    hash::{BuildHasher, RandomState},
    process,
    time::Duration,
};

use crate::{ConnectOptions, Database, pool::Pool};

/// The most that PostgreSQL's `max_connections` can be.
const SERVER_LIMIT: usize = 262_143;

/// Settings for a [`Database`], from [`Database::builder`].
#[derive(Debug, Clone)]
#[must_use]
pub struct DatabaseBuilder {
    options: ConnectOptions,
    max_connections: usize,
    lease_timeout: Duration,
    statement_timeout: Duration,
}

/// A setting under which no statement could run.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// The number of connections is zero, or more than any server accepts.
    #[error("max_connections must be from 1 to {SERVER_LIMIT}, not {0}")]
    MaxConnections(usize),
    /// The named timeout is zero.
    #[error("{0} must be above zero; for no limit, use Duration::MAX")]
    ZeroTimeout(&'static str),
}

impl DatabaseBuilder {
    pub(crate) fn new(options: ConnectOptions) -> Self {
        Self {
            options,
            max_connections: 10,
            lease_timeout: Duration::from_secs(10),
            statement_timeout: Duration::from_secs(30),
        }
    }

    /// Limits the connections that are open at once. The default is 10.
    pub fn max_connections(mut self, count: usize) -> Self {
        self.max_connections = count;
        self
    }

    /// Limits the wait for a free connection. The default is 10 seconds; zero does not wait.
    pub fn lease_timeout(mut self, timeout: Duration) -> Self {
        self.lease_timeout = timeout;
        self
    }

    /// Limits the wait for each statement, `COMMIT` included. The default is 30 seconds.
    ///
    /// The client keeps this deadline, so it holds against a frozen server too.
    pub fn statement_timeout(mut self, timeout: Duration) -> Self {
        self.statement_timeout = timeout;
        self
    }

    /// Checks the settings. It opens no connection and needs no runtime.
    pub fn build(self) -> Result<Database, BuildError> {
        if !(1..=SERVER_LIMIT).contains(&self.max_connections) {
            return Err(BuildError::MaxConnections(self.max_connections));
        }
        if self.statement_timeout.is_zero() {
            return Err(BuildError::ZeroTimeout("statement_timeout"));
        }
        if self.options.connect_timeout.is_zero() {
            return Err(BuildError::ZeroTimeout("connect_timeout"));
        }
        let options = match self.options.given_application_name() {
            Some(_) => self.options,
            None => self.options.application_name(unique_name()),
        };
        Ok(Database::new(Pool::new(
            options,
            self.max_connections,
            self.lease_timeout,
            self.statement_timeout,
        )))
    }
}

/// Process ids repeat across containers, so a random part follows.
fn unique_name() -> String {
    let random = RandomState::new().hash_one(());
    format!("task-postgres-{}-{random:016x}", process::id())
}
