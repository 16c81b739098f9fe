//! The options of a transaction. Errors quote them, so they stand below `error` and `transaction`.

use std::fmt;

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
