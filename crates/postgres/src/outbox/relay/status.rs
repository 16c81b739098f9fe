//! What a relay tells its owner and the log.

use std::io::Write;

use tokio::sync::watch;
use tracing::subscriber::NoSubscriber;

use crate::error::RelayError;

/// What a relay has recorded in the database.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub struct RelayReport {
    /// Messages delivered and deleted.
    pub delivered: u64,
    /// Attempts that failed, or whose handler gave up.
    pub failed: u64,
    /// Messages whose handler asked for them to come again later.
    pub postponed: u64,
    /// Messages that it claimed and gave back before their handler started.
    pub handed_back: u64,
    /// Messages that it holds now.
    pub claimed: usize,
    /// How often it has lost its connection and got another.
    pub reconnects: u64,
}

/// A relay did not stop in time. What it held will be delivered again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the relay did not stop in time, so the {} messages that it held will be delivered again", .0.claimed)]
pub struct RelayUnfinished(pub RelayReport);

#[derive(Debug, Default)]
pub(super) struct Status {
    pub(super) report: RelayReport,
    pub(super) problem: Option<RelayError>,
}

/// Reads a relay's health from elsewhere, such as a readiness endpoint. Made by
/// [`Relay::probe`](super::Relay::probe).
#[derive(Debug, Clone)]
pub struct RelayProbe(pub(super) watch::Receiver<Status>);

impl RelayProbe {
    /// Like [`Relay::health`](super::Relay::health). An error once the relay has stopped.
    pub fn health(&self) -> Result<(), RelayError> {
        let has_ended = self.0.has_changed().is_err();
        match self.0.borrow().problem.clone() {
            Some(problem) => Err(problem),
            None if has_ended => Err(RelayError::Stopped),
            None => Ok(()),
        }
    }
}

/// The sending half of the status, which the event loop owns.
pub(super) struct StatusSender(pub(super) watch::Sender<Status>);

impl StatusSender {
    pub(super) fn count(&self, change: impl FnOnce(&mut RelayReport)) {
        self.0.send_modify(|status| change(&mut status.report));
    }

    pub(super) fn has_problem(&self) -> bool {
        self.0.borrow().problem.is_some()
    }

    /// Logs a problem once, however long it lasts.
    pub(super) fn set_problem(&self, problem: Option<RelayError>) {
        let text = |problem: &Option<RelayError>| problem.as_ref().map(RelayError::to_string);
        let (before, now) = (text(&self.0.borrow().problem), text(&problem));
        if before == now {
            return;
        }
        self.0.send_modify(|status| status.problem = problem);
        match now {
            Some(problem) => warn(&problem),
            None => tracing::info!("the outbox relay works again"),
        }
    }
}

/// With no subscriber a log line would vanish, so it goes to standard error.
pub(super) fn warn(line: &str) {
    if tracing::dispatcher::get_default(|current| current.is::<NoSubscriber>()) {
        let _ = writeln!(std::io::stderr(), "{line}");
    } else {
        tracing::warn!("{line}");
    }
}
