//! The error that sums up every failed attempt to connect.

use std::time::Duration;

use tokio_postgres::error::SqlState;

use super::attempt_error::AttemptError;
use crate::driver::code_in;

/// Why a connection could not be opened. `target` is `user@host:port/database`.
///
/// Where several addresses failed in different ways, `message` says what happened at each, and the
/// variant is that of the failure which says most: an answer from a server comes before silence.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "every variant has the same, plain fields")]
pub enum ConnectError {
    /// Nothing listens on that port or socket.
    #[error("cannot connect to {target}: connection refused")]
    Refused { target: String },
    /// No address finished its handshake within the connect timeout.
    #[error("cannot connect to {target}: timed out after {after:?}")]
    TimedOut { target: String, after: Duration },
    /// The password is wrong or missing, or the server does not admit this user.
    #[error("cannot log in to {target}: {message}")]
    Authentication { target: String, message: String },
    /// The server has no database of that name.
    #[error("cannot connect to {target}: {message}")]
    NoSuchDatabase { target: String, message: String },
    /// What `sslmode` demands could not be had.
    #[error("cannot secure the connection to {target}: {message}")]
    Tls { target: String, message: String },
    /// The server turned the connection down for another reason: it is full, say, or starting up.
    #[error("cannot connect to {target}: {message}")]
    Rejected {
        target: String,
        message: String,
        code: SqlState,
    },
    /// Anything else, such as an unknown host.
    #[error("cannot connect to {target}: {message}")]
    Other { target: String, message: String },
}

impl ConnectError {
    /// The server's SQLSTATE, such as 53300 (too many connections) or 57P03 (starting up).
    pub fn code(&self) -> Option<&SqlState> {
        static LOGIN_CODES: [SqlState; 2] = [
            SqlState::INVALID_PASSWORD,
            SqlState::INVALID_AUTHORIZATION_SPECIFICATION,
        ];
        match self {
            Self::Rejected { code, .. } => Some(code),
            Self::NoSuchDatabase { .. } => Some(&SqlState::INVALID_CATALOG_NAME),
            // A field for the code would break every pattern that lists this variant's fields.
            Self::Authentication { message, .. } => code_in(message, &LOGIN_CODES),
            _ => None,
        }
    }

    /// `failures` has each address that was tried, with what happened there.
    pub(super) fn new(target: String, failures: Vec<(String, AttemptError)>) -> Self {
        let are_alike = failures.windows(2).all(|pair| pair[0].1 == pair[1].1);
        let message = match failures.first() {
            None => "the host has no address".to_owned(),
            Some((_, failure)) if are_alike => failure.to_string(),
            Some(_) => {
                let lines = failures
                    .iter()
                    .map(|(address, failure)| format!("{address}: {failure}"));
                lines.collect::<Vec<_>>().join("; ")
            }
        };
        match failures
            .into_iter()
            .map(|(_, failure)| failure)
            .min_by_key(AttemptError::rank)
        {
            Some(AttemptError::Rejected(_, code)) => Self::Rejected {
                target,
                message,
                code,
            },
            Some(AttemptError::Authentication(_)) => Self::Authentication { target, message },
            Some(AttemptError::NoSuchDatabase(_)) => Self::NoSuchDatabase { target, message },
            Some(AttemptError::Tls(_) | AttemptError::NoTls) => Self::Tls { target, message },
            Some(AttemptError::Refused) if are_alike => Self::Refused { target },
            Some(AttemptError::TimedOut(after)) if are_alike => Self::TimedOut { target, after },
            _ => Self::Other { target, message },
        }
    }
}
