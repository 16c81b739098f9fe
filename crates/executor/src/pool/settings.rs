//! The values that shape a pool, and the rules that they must satisfy.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

/// What happens to a task when every thread is busy and the queue is full.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Policy {
    /// The caller gets a [`Rejected`](crate::Rejected).
    #[default]
    Abort,
    /// The task runs inside the submission, on the caller's thread and in its transaction.
    CallerRuns,
    /// The task is dropped, and its handle says so.
    Discard,
    /// The task at the head of the queue is dropped, and its handle says so.
    DiscardOldest,
}

impl Policy {
    /// All four policies.
    pub const ALL: [Self; 4] = [
        Self::Abort,
        Self::CallerRuns,
        Self::Discard,
        Self::DiscardOldest,
    ];
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Abort => "abort",
            Self::CallerRuns => "caller-runs",
            Self::Discard => "discard",
            Self::DiscardOldest => "discard-oldest",
        })
    }
}

impl FromStr for Policy {
    type Err = SettingsError;

    fn from_str(text: &str) -> Result<Self, SettingsError> {
        let known = Self::ALL
            .into_iter()
            .find(|policy| policy.to_string() == text);
        known.ok_or_else(|| SettingsError::UnknownPolicy(text.into()))
    }
}

/// How many tasks may wait for a thread. Memory follows what is queued, not this number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Capacity {
    /// At most this many. With 0, a task is accepted only if a thread can take it at once.
    Bounded(usize),
    /// Any number. The pool then never grows past its core size, and never refuses.
    Unbounded,
}

impl From<usize> for Capacity {
    fn from(slots: usize) -> Self {
        Self::Bounded(slots)
    }
}

impl fmt::Display for Capacity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bounded(slots) => slots.fmt(f),
            Self::Unbounded => f.pad("unbounded"),
        }
    }
}

impl FromStr for Capacity {
    type Err = SettingsError;

    fn from_str(text: &str) -> Result<Self, SettingsError> {
        match text {
            "unbounded" => Ok(Self::Unbounded),
            _ => text
                .parse()
                .map(Self::Bounded)
                .map_err(|_| SettingsError::UnknownCapacity(text.into())),
        }
    }
}

/// Settings that no executor can have. A live executor that is given them stays as it was.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SettingsError {
    /// No task could ever run.
    #[error("max must be at least 1")]
    ZeroMax,
    /// The two sizes contradict each other.
    #[error("core ({core}) must not exceed max ({max})")]
    CoreAboveMax {
        /// The core size asked for.
        core: usize,
        /// The maximum size asked for.
        max: usize,
    },
    /// Every thread would exit after each task.
    #[error("core threads that time out need a keep-alive above zero")]
    ZeroKeepAlive,
    /// There would be no oldest task to discard.
    #[error("discard-oldest needs a queue of at least 1")]
    NothingToDiscard,
    /// The operating system cannot give a thread such a name.
    #[error("a thread name cannot contain a NUL character")]
    NulInName,
    /// An empty name stands for the default executor.
    #[error("an executor's name cannot be empty")]
    EmptyName,
    /// A pool's setting was given to a thread-per-task or tokio executor.
    #[error("only a pool has a core size, a maximum size and a queue; this executor has a limit")]
    NotAPool,
    /// Two executors would report under one label.
    #[error("these metrics already have a live executor named {0:?}")]
    NameInMetrics(String),
    /// The text names no [`Policy`].
    #[error("unknown policy {0:?}: use abort, caller-runs, discard or discard-oldest")]
    UnknownPolicy(String),
    /// The text names no [`Capacity`].
    #[error("invalid queue capacity {0:?}: use a whole number or \"unbounded\"")]
    UnknownCapacity(String),
}

/// The settings that can change on a live pool.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Limits {
    pub(crate) core: usize,
    pub(crate) max: usize,
    pub(crate) keep_alive: Duration,
    pub(crate) core_timeout: bool,
}

impl Limits {
    pub(crate) fn checked(self) -> Result<Self, SettingsError> {
        match self {
            Self { max: 0, .. } => Err(SettingsError::ZeroMax),
            Self { core, max, .. } if core > max => Err(SettingsError::CoreAboveMax { core, max }),
            Self {
                core_timeout: true,
                keep_alive: Duration::ZERO,
                ..
            } => Err(SettingsError::ZeroKeepAlive),
            _ => Ok(self),
        }
    }
}
