//! What a relay is told at its start. The builder documents each value.

use std::time::Duration;

use crate::connect::ConnectOptions;

/// A sweep also proves the connection alive, so it comes this often whatever the poll interval.
const MAX_SWEEP_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Debug, Clone)]
pub(super) struct Settings {
    pub(super) options: ConnectOptions,
    /// Quoted for SQL.
    pub(super) schema: String,
    /// With its schema.
    pub(super) table: String,
    /// `None` takes every topic.
    pub(super) topics: Option<Vec<String>>,
    pub(super) max_attempts: u32,
    pub(super) first_delay: Duration,
    pub(super) max_delay: Duration,
    pub(super) poll_interval: Duration,
    pub(super) delivery_timeout: Duration,
    pub(super) prefetch_timeout: Duration,
    pub(super) takeover_timeout: Duration,
}

impl Settings {
    /// Fills in `{table}` and `{schema}`.
    pub(super) fn sql(&self, template: &str) -> String {
        let template = template.replace("{table}", "{schema}.task_outbox");
        template.replace("{schema}", &self.schema)
    }

    pub(super) fn sweep_interval(&self) -> Duration {
        self.poll_interval.min(MAX_SWEEP_INTERVAL)
    }
}
