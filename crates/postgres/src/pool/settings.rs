//! The pool's limits.

use std::time::Duration;

use crate::connect::ConnectOptions;

/// See [`DatabaseBuilder`](crate::DatabaseBuilder).
#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub options: ConnectOptions,
    pub max_connections: usize,
    pub lease_timeout: Duration,
    pub statement_timeout: Duration,
    pub max_connection_age: Duration,
    pub max_idle_time: Duration,
    #[cfg(feature = "metrics")]
    pub metrics: Option<(bounded_executor::Metrics, String)>,
}

impl Settings {
    /// The deadline for a request of our own that a healthy server answers at once.
    pub(super) fn short_timeout(&self) -> Duration {
        self.options.connect_timeout.min(self.statement_timeout)
    }
}
