use std::sync::Arc;

use super::Error;

/// Why a relay cannot start, or what [`Relay::health`](crate::Relay::health) finds wrong with it.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum RelayError {
    /// Its last request failed. It reconnects and tries again, every two seconds at the longest.
    #[error("the outbox relay cannot use the database, and keeps trying: {0}")]
    Database(Arc<Error>),
    /// Its connections share their server sessions with other clients.
    #[error(
        "an outbox relay cannot work through a pooler in transaction mode, as it holds a lock and \
         listens: open its Outbox on a Database that connects directly, or in session mode"
    )]
    TransactionPooler,
    /// The connection string led to two different servers.
    #[error(
        "an outbox relay's two connections reached different servers: add \
         target_session_attrs=read-write to the connection string"
    )]
    TwoServers,
    /// Its role may not claim or delete messages.
    #[error("an outbox relay needs a right that its role lacks: GRANT {right} ON {table}")]
    MissingRight {
        /// `SELECT`, `UPDATE` or `DELETE`.
        right: String,
        /// The outbox's table.
        table: String,
    },
    /// The named table has row-level security and no policy.
    #[error("an outbox relay sees no row of {0}, which has row-level security and no policy")]
    RowsHidden(String),
    /// The named table was dropped and created again. The relay reconnects, and serves the new one.
    #[error("the outbox relay reconnects, because {0} has been replaced")]
    TableReplaced(String),
    /// Its list of topics is empty.
    #[error("an outbox relay with an empty list of topics would deliver nothing")]
    NoTopics,
    /// The named executor was shut down, which stops its relay.
    #[error("the outbox relay delivers nothing, because its executor {0:?} is shut down")]
    ExecutorShutDown(String),
    /// This many handlers are past the delivery timeout, and do not reach an await.
    #[error(
        "{0} of the outbox relay's handlers block their threads past the delivery timeout, and \
         keep their messages until they return"
    )]
    HandlersBlocked(usize),
    /// This many deliveries have ended, and their rows cannot be changed yet.
    #[error(
        "the outbox relay cannot record {0} deliveries yet: another session has locked their rows, \
         or a policy or trigger protects them"
    )]
    RowsLocked(usize),
    /// Its task has ended, as it does when its runtime shuts down.
    #[error("the outbox relay has stopped")]
    Stopped,
}

impl From<Error> for RelayError {
    fn from(error: Error) -> Self {
        match error {
            Error::Relay(error) => error,
            other => Self::Database(Arc::new(other)),
        }
    }
}
