//! A relay claims messages, has an executor deliver them, and records the outcome of each.
//!
//! [`event_loop`] joins the two sides: [`store`] and [`recorder`] talk to the database, and
//! [`deliveries`] to the executor.
//! [`claim_lock`] explains how long a claim lasts. [`prefetch`] and [`batch`] limit how
//! much is claimed, and [`cursor`] says where claims start.
//!
//! An *exchange* is one round trip that records finished deliveries and claims new messages. A
//! *sweep* frees the claims of relays that are gone. A relay has its own connections, and takes
//! no lease from the pool.

mod batch;
mod builder;
mod claim_lock;
mod connection;
mod cursor;
mod deliveries;
mod event_loop;
#[cfg(feature = "metrics")]
mod metrics;
mod outcome;
mod prefetch;
mod recorder;
mod settings;
mod sql;
mod status;
mod store;

use std::fmt;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::error::RelayError;
use deliveries::Observer;
use status::Status;

pub use builder::RelayBuilder;
pub use outcome::Verdict;
pub use status::{RelayProbe, RelayReport, RelayUnfinished};

/// A running relay. It has two connections of its own, outside the pool.
///
/// Dropping this, or shutting its executor down, stops it as [`stop`](Self::stop) does, with
/// nobody waiting.
#[must_use = "dropping a relay stops it"]
pub struct Relay {
    task: JoinHandle<()>,
    stop: watch::Sender<()>,
    status: watch::Receiver<Status>,
    /// Keeps the relay in the metrics after its task has ended, so that they show it as unhealthy.
    _observer: Option<Observer>,
}

impl fmt::Debug for Relay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Relay")
            .field(&*self.status.borrow())
            .finish()
    }
}

impl Relay {
    /// Its counts so far.
    pub fn report(&self) -> RelayReport {
        self.status.borrow().report
    }

    /// Waits until its counts meet a condition. `None` if it stopped first.
    pub async fn until(
        &self,
        mut condition: impl FnMut(&RelayReport) -> bool,
    ) -> Option<RelayReport> {
        let mut status = self.status.clone();
        let met = status.wait_for(|status| condition(&status.report)).await;
        met.ok().map(|status| status.report)
    }

    /// Says what keeps it from working, if anything does. It does no I/O, so a health probe can
    /// call it.
    pub fn health(&self) -> Result<(), RelayError> {
        self.probe().health()
    }

    /// A handle to its health that can be cloned, and does not keep it running.
    pub fn probe(&self) -> RelayProbe {
        RelayProbe(self.status.clone())
    }

    /// Waits until [`health`](Self::health) is an error, and returns that.
    pub async fn problem(&self) -> RelayError {
        let mut status = self.status.clone();
        let found = status.wait_for(|status| status.problem.is_some()).await;
        let problem = found.ok().and_then(|status| status.problem.clone());
        problem.unwrap_or(RelayError::Stopped)
    }

    /// Stops claiming, hands back the messages that have not started, and waits for the rest to end
    /// and be recorded. Stop it before its executor.
    pub async fn stop(self, timeout: Duration) -> Result<RelayReport, RelayUnfinished> {
        let Self {
            mut task,
            stop,
            status,
            ..
        } = self;
        drop(stop);
        let finished = tokio::time::timeout(timeout, &mut task).await;
        task.abort();
        let report = status.borrow().report;
        match finished {
            Ok(Ok(())) => Ok(report),
            _ => Err(RelayUnfinished(report)),
        }
    }
}
