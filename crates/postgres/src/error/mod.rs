//! The errors of statements, transactions and relays.
//!
//! This folder may import `connect`, which has errors of its own, and the small modules `driver`,
//! `holder` and `transaction_options`.

mod doom;
mod relay;

use std::panic::Location;
use std::time::Duration;

use tokio_postgres::error::{DbError, Severity, SqlState};

use crate::connect::ConnectError;
use crate::driver::{code_in, describe};
use crate::holder::Holder;
use crate::transaction_options::TransactionOptions;

pub use doom::Doom;
pub use relay::RelayError;

/// Why a statement or a transaction failed. Only after [`Error::CommitUnknown`] is it unknown
/// whether the work was committed.
///
/// Its text includes the cause, so that a plain log line is complete. The cause is also its
/// `source`, to be found in a chain.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A connection could not be opened.
    #[error(transparent)]
    Connect(#[from] ConnectError),
    /// Every connection stayed in use for the whole lease timeout.
    #[error("no connection became free within {waited:?}: {}", list(holders))]
    Starved {
        /// The lease timeout.
        waited: Duration,
        /// Who held the connections at the end of the wait, oldest first.
        holders: Vec<Holder>,
    },
    /// [`Database::close`](crate::Database::close) was called.
    #[error("the database is closed")]
    Closed,
    /// The server refused a statement or a commit, or a value did not suit its type.
    #[error("{}", describe(.0))]
    Statement(#[source] tokio_postgres::Error),
    /// The connection ended, or can no longer be understood.
    #[error("the connection was lost: {0}")]
    ConnectionLost(String),
    /// The server did not answer within the statement timeout.
    #[error("the server did not answer within {0:?}")]
    TimedOut(Duration),
    /// The body of a transaction ran past [`TransactionOptions::timeout`], and was dropped.
    #[error("the transaction is rolled back, because it took more than its timeout of {0:?}")]
    TransactionTimedOut(Duration),
    /// A timeout of zero was asked for. The work did not start.
    #[error("a timeout must be above zero; for no limit, use Duration::MAX")]
    ZeroTimeout,
    /// This work did not start, because another branch of its transaction kept the connection and
    /// started no statement for this long.
    #[error(
        "waited {0:?} for a turn in the transaction: a nested transaction or a statement in another \
         branch is slow, is not being polled, or waits for this branch"
    )]
    TurnTimedOut(Duration),
    /// This work did not start, because a `COPY` occupies the transaction's connection.
    #[error("a COPY is in progress in this transaction: finish it, or read it to its end, first")]
    CopyInProgress,
    /// A row for a `COPY` has the wrong number of values.
    #[error("the COPY has {columns} columns, but a row has {found} values")]
    ValueCount {
        /// The number of types that the `COPY` was given.
        columns: usize,
        /// The number of values in the row.
        found: usize,
    },
    /// `query_one` or `query_opt` got this many rows. The statement has run all the same.
    #[error("expected one row, but the query returned {0}")]
    RowCount(u64),
    /// SQL tried to begin or end a transaction, which only the library may do here.
    #[error("SQL may not begin or end a transaction here: use Database::transaction")]
    TransactionControl,
    /// SQL that cannot run on a pooled connection. It was not sent.
    #[error("{0}")]
    Unsupported(&'static str),
    /// The body returned `Ok`, but had asked for a rollback.
    #[error("the transaction was rolled back, because it was marked rollback-only at {0}")]
    RollbackOnly(&'static Location<'static>),
    /// Something failed inside the transaction, so it cannot commit.
    #[error("the transaction is rolled back, because {0}")]
    Doomed(Doom),
    /// The answer to a commit, or to a statement outside a transaction, never came, for the reason
    /// inside. The work may have been committed, so repeating it may do it twice.
    #[error("the outcome is unknown, and the work may or may not be committed: {0}")]
    CommitUnknown(#[source] Box<Error>),
    /// A transaction asked for a stricter isolation level than the one that it would join provides.
    #[error("a {wanted} transaction cannot join a {current} one: give the outer one that level")]
    StricterThanOuter {
        /// The options of the transaction that tried to join.
        wanted: TransactionOptions,
        /// The options of the task's transaction.
        current: TransactionOptions,
    },
    /// An outbox message is above a limit.
    #[error("an outbox message's {part} may have {limit} bytes, and this one has {bytes}")]
    MessageTooLarge {
        /// `topic`, `payload`, `ordering key` or `headers`.
        part: &'static str,
        /// Its size.
        bytes: usize,
        /// The limit.
        limit: usize,
    },
    /// A batch of outbox messages is above a limit, so none of them was enqueued.
    #[error(
        "a batch of outbox messages may have {max_messages} payloads and {max_bytes} bytes, and this one has more"
    )]
    BatchTooLarge {
        /// The most payloads.
        max_messages: usize,
        /// The most bytes in all of them.
        max_bytes: usize,
    },
    /// An outbox message cannot be stored as it was described.
    #[error("an outbox message {0}")]
    InvalidMessage(&'static str),
    /// An outbox message's payload could not be written or read as JSON.
    #[error("an outbox message's payload is not the JSON that was asked for: {0}")]
    Json(#[source] serde_json::Error),
    /// A later release has migrated the outbox's tables.
    #[error(
        "the outbox has version {found}, and this program knows only up to {supported}: upgrade it"
    )]
    NewerOutbox {
        /// The version in the database.
        found: i32,
        /// The latest that this release knows.
        supported: i32,
    },
    /// A relay could deliver nothing, so it did not start.
    #[error(transparent)]
    Relay(#[from] RelayError),
    /// The call needs a transaction, and the task has none on this database.
    #[error("the current task has no transaction on this database")]
    NoTransaction,
    /// A future that started inside a transaction was polled after its end.
    #[error("the transaction that this work belongs to has already ended")]
    TransactionEnded,
}

/// The codes with which the server ends a session.
static FATAL_CODES: [SqlState; 9] = [
    SqlState::ADMIN_SHUTDOWN,
    SqlState::CRASH_SHUTDOWN,
    SqlState::DATABASE_DROPPED,
    SqlState::IDLE_SESSION_TIMEOUT,
    SqlState::IDLE_IN_TRANSACTION_SESSION_TIMEOUT,
    SqlState::T_R_SERIALIZATION_FAILURE,
    SqlState::T_R_DEADLOCK_DETECTED,
    SqlState::PROTOCOL_VIOLATION,
    SqlState::OUT_OF_MEMORY,
];

impl Error {
    /// The server's code, also for a refused or ended connection and for the failure that doomed a
    /// transaction. Use it to decide on a retry. That is why [`Error::CommitUnknown`] has none,
    /// though the error inside it may.
    pub fn code(&self) -> Option<&SqlState> {
        match self {
            Self::Connect(error) => error.code(),
            Self::Statement(error) => error.code(),
            Self::ConnectionLost(text) => code_in(text, &FATAL_CODES),
            Self::Doomed(doom) => doom.code(),
            Self::Relay(RelayError::Database(error)) => error.code(),
            _ => None,
        }
    }

    /// The server's whole report, with the constraint, table and column where it gave them.
    pub fn as_db_error(&self) -> Option<&DbError> {
        match self {
            Self::Statement(error) => error.as_db_error(),
            _ => None,
        }
    }

    /// Whether this is a serialization failure or a deadlock, which another attempt may not meet.
    pub fn is_conflict(&self) -> bool {
        matches!(
            self.code(),
            Some(&SqlState::T_R_SERIALIZATION_FAILURE | &SqlState::T_R_DEADLOCK_DETECTED)
        )
    }

    /// Whether the server's answer never arrived. The server may then still be running the request,
    /// or may have completed it.
    pub(crate) fn is_unanswered(&self) -> bool {
        matches!(self, Self::ConnectionLost(_) | Self::TimedOut(_))
    }

    /// Converts the error of a request that commits. If no answer came, the commit may have
    /// happened, so the result is [`Error::CommitUnknown`].
    pub(crate) fn into_commit_error(self) -> Self {
        if self.is_unanswered() {
            Self::CommitUnknown(Box::new(self))
        } else {
            self
        }
    }

    /// This error, as the reason why its transaction cannot commit.
    pub(crate) fn to_doom(&self) -> Doom {
        if let Self::Doomed(doom) = self {
            return doom.clone();
        }
        Doom::StatementFailed {
            code: self.code().cloned(),
            message: self.to_string(),
        }
    }
}

/// Lets `row.try_get(0)?` work in a body that returns this error.
impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let lost = match error.as_db_error() {
            Some(server) => server.parsed_severity() != Some(Severity::Error),
            // The driver keeps its error kinds private, so only the text tells them apart. Messages
            // about a broken connection end in "server", and those about a bad value do not.
            None => error.is_closed() || error.to_string().ends_with(" server"),
        };
        if lost {
            Self::ConnectionLost(describe(&error))
        } else {
            Self::Statement(error)
        }
    }
}

fn list(holders: &[Holder]) -> String {
    if holders.is_empty() {
        return "all are being opened or closed".to_owned();
    }
    let holders: Vec<_> = holders.iter().map(Holder::to_string).collect();
    format!("held by {}", holders.join("; "))
}
