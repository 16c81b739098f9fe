//! Why a transaction is doomed: it is still open, but can only roll back.

use std::panic::Location;

use tokio_postgres::error::SqlState;

/// The first thing that made a transaction unable to commit.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Doom {
    /// A joined transaction returned an error.
    #[error("the transaction that joined it at {0} failed")]
    JoinedFailed(&'static Location<'static>),
    /// A joined transaction panicked or was dropped.
    #[error("the transaction that joined it at {0} panicked or was dropped")]
    JoinedAbandoned(&'static Location<'static>),
    /// A nested transaction panicked or was dropped, so it could not undo its work.
    #[error("the nested transaction at {0} panicked or was dropped")]
    NestedAbandoned(&'static Location<'static>),
    /// A `COPY` was dropped before it was finished, or read to its end.
    #[error("the COPY at {0} was dropped before its end")]
    CopyUnfinished(&'static Location<'static>),
    /// A statement's future was dropped, which does not stop the statement.
    #[error("the statement at {0} was dropped before its answer came")]
    StatementDropped(&'static Location<'static>),
    /// `ROLLBACK TO` ran, and several branches had been at work since its savepoint.
    #[error("the ROLLBACK TO at {0} may have undone the work of a concurrent branch")]
    ConcurrentRollback(&'static Location<'static>),
    /// A statement failed, and the body went on. If something else doomed the transaction too, such
    /// as the joined transaction that the statement was in, the message names that as well.
    #[error("an earlier statement failed: {message}")]
    StatementFailed {
        /// The server's code for that failure.
        code: Option<SqlState>,
        /// The text of that failure.
        message: String,
    },
    /// The body returned while a statement, a `COPY` or an inner transaction was still under way.
    #[error("its body returned before all of its work had finished")]
    Unfinished,
}

impl Doom {
    pub(crate) fn code(&self) -> Option<&SqlState> {
        match self {
            Self::StatementFailed { code, .. } => code.as_ref(),
            _ => None,
        }
    }
}
