//! What a relay is told at its start. The builder documents each value.

use std::time::Duration;

use crate::connect::ConnectOptions;

#[derive(Debug, Clone)]
pub(super) struct Settings {
    pub(super) options: ConnectOptions,
    /// With its schema, and quoted for SQL.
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
