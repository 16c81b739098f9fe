//! How a delivery ends: what its handler says, and what the relay records.

use std::time::Duration;

use tokio::time::Instant;

/// What a handler decides about its message. `Ok(())` means [`Delivered`](Self::Delivered), and an
/// `Err` is a failed attempt, which is retried with back-off.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Deletes the message.
    Delivered,
    /// Not now: delivers it again after this long, up to 100 years. That costs no attempt.
    RetryAfter(Duration),
    /// Makes it a dead letter at once, with this reason.
    GiveUp(String),
}

impl From<()> for Verdict {
    fn from((): ()) -> Self {
        Self::Delivered
    }
}

/// Identifies one claim of a message. Claiming the message again raises its attempt.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Claim {
    pub(super) id: i64,
    pub(super) attempt: i32,
}

pub(super) enum Outcome {
    Handled(Verdict),
    Failed(String),
    /// The handler never ran, so the attempt does not count.
    NotStarted,
    /// An earlier message of its key is still there, so it is parked without an attempt.
    NotFirst,
}

impl Outcome {
    /// Why the attempt failed, if it did.
    pub(super) fn error(&self) -> Option<&str> {
        match self {
            Self::Failed(error) | Self::Handled(Verdict::GiveUp(error)) => Some(error),
            _ => None,
        }
    }
}

/// A delivery whose outcome has yet to be recorded in the table.
pub(super) struct Finished {
    pub(super) claim: Claim,
    pub(super) outcome: Outcome,
    /// When an exchange first found its row locked.
    pub(super) skipped_at: Option<Instant>,
}

impl Finished {
    pub(super) fn new(claim: Claim, outcome: Outcome) -> Self {
        Self {
            claim,
            outcome,
            skipped_at: None,
        }
    }
}
