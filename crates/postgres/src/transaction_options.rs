//! The options of a transaction. Errors quote them, so they stand below `error` and `transaction`.

use std::fmt;
use std::time::Duration;

/// An isolation level, from the weakest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Isolation {
    /// Each statement sees what was committed before it began.
    ReadCommitted,
    /// Every statement sees what was committed before the first began.
    RepeatableRead,
    /// Transactions behave as if they ran one at a time, or fail with SQLSTATE 40001.
    Serializable,
}

/// How a transaction begins. By default it joins the task's, or takes the server's defaults.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct TransactionOptions {
    pub(crate) independent: bool,
    isolation: Option<Isolation>,
    read_only: bool,
    pub(crate) timeout: Option<Duration>,
}

/// How a transaction begins, and how it is retried. [`TransactionOptions`] convert to these: up to
/// 10 retries, after a back-off that doubles from 10 ms to 1 s.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct RetryOptions {
    pub(crate) transaction: TransactionOptions,
    pub(crate) retries: u32,
    first_backoff: Duration,
    max_backoff: Duration,
}

impl TransactionOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Never joins: takes a second connection, and commits or rolls back on its own.
    pub fn independent(mut self) -> Self {
        self.independent = true;
        self
    }

    /// Sets the isolation level. To join, the outer transaction must have asked for as much.
    pub fn isolation(mut self, level: Isolation) -> Self {
        self.isolation = Some(level);
        self
    }

    /// Has the server refuse writes. As in Spring, this is ignored on joining a transaction that may
    /// write: the body sees that transaction's rows, and its own writes are not refused.
    pub fn read_only(mut self) -> Self {
        self.read_only = true;
        self
    }

    /// Drops the body once it has run this long, which cancels its statement and rolls back, with
    /// [`Error::TransactionTimedOut`](crate::Error::TransactionTimedOut). It replaces the pool's
    /// statement timeout for the body, so it may be longer than that. It never cuts `COMMIT` short.
    ///
    /// It applies to each attempt of a retried transaction, and to a body that joins.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    /// Sets how often [`transaction_with_retry`](crate::Database::transaction_with_retry) may run
    /// the body again.
    pub fn retries(self, count: u32) -> RetryOptions {
        RetryOptions {
            transaction: self,
            retries: count,
            first_backoff: Duration::from_millis(10),
            max_backoff: Duration::from_secs(1),
        }
    }

    pub(crate) fn is_stricter_than(self, outer: Self) -> bool {
        let level = |options: Self| options.isolation.unwrap_or(Isolation::ReadCommitted);
        level(self) > level(outer)
    }

    pub(crate) fn begin_sql(self) -> String {
        let mut sql = "BEGIN".to_owned();
        if let Some(level) = self.isolation {
            sql += " ISOLATION LEVEL ";
            sql += level.name();
        }
        if self.read_only {
            sql += " READ ONLY";
        }
        sql
    }
}

impl RetryOptions {
    /// Sets the back-off, which doubles from `first` to `max`. Each delay is a random time between
    /// half of it and all of it, so that transactions that met once do not meet again.
    pub fn backoff(mut self, first: Duration, max: Duration) -> Self {
        (self.first_backoff, self.max_backoff) = (first, max);
        self
    }

    /// The delay once `retries` retries have been made.
    pub(crate) fn delay(self, retries: u32) -> Duration {
        let doubled = self
            .first_backoff
            .saturating_mul(2_u32.saturating_pow(retries));
        let backoff = doubled.min(self.max_backoff);
        backoff - (backoff / 2).mul_f64(fastrand::f64())
    }
}

impl From<TransactionOptions> for RetryOptions {
    fn from(options: TransactionOptions) -> Self {
        options.retries(10)
    }
}

impl Isolation {
    fn name(self) -> &'static str {
        match self {
            Self::ReadCommitted => "read committed",
            Self::RepeatableRead => "repeatable read",
            Self::Serializable => "serializable",
        }
    }
}

impl fmt::Display for TransactionOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = self.isolation.map_or("default-isolation", Isolation::name);
        let access = if self.read_only { "only" } else { "write" };
        write!(f, "{level}, read-{access}")
    }
}
