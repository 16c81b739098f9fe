use std::{error::Error as _, io, time::Duration};

use tokio_postgres::error::SqlState;

use crate::describe::describe;

/// Why a connection string was refused. No variant quotes text that could be part of a password.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseError {
    /// The text is neither a URL nor `key=value` pairs.
    #[error(
        "expected postgres://user:password@host:port/database, a jdbc:postgresql: URL, or \
         key=value pairs with single quotes around a value that has spaces"
    )]
    Syntax,
    /// An `@` could end the password or belong to the database's name.
    #[error(
        "cannot tell where the URL's password ends: in a password or a database name, write @ as \
         %40 and / as %2F"
    )]
    Ambiguous,
    /// A parameter that is misspelt, or that this library does not implement.
    #[error("the connection parameter `{0}` is not supported")]
    Unsupported(String),
    /// An unsupported parameter that is not named, as it may be the tail of a password.
    #[error(
        "a connection parameter next to the password is not supported; if it is part of the \
         password, percent-encode the password in a URL, or put it in single quotes after password="
    )]
    UnsupportedNearPassword,
    /// A parameter has a value that it cannot take.
    #[error("invalid {parameter}: expected {expected}")]
    Invalid {
        /// The parameter's name.
        parameter: &'static str,
        /// The values that it takes.
        expected: &'static str,
    },
}

/// Why a connection could not be opened. `target` is `user@host:port/database`.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "every variant has the same, plain fields")]
pub enum ConnectError {
    /// Nothing listens on that port or socket.
    #[error("cannot connect to {target}: connection refused")]
    Refused { target: String },
    /// The handshake did not finish within the connect timeout.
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
            Self::Authentication { message, .. } => LOGIN_CODES
                .iter()
                .find(|code| message.contains(&format!("(SQLSTATE {})", code.code()))),
            _ => None,
        }
    }

    pub(super) fn classify(target: String, error: &tokio_postgres::Error) -> Self {
        let message = describe(error);
        let cause = error.source();
        let io_kind = cause.and_then(|cause| Some(cause.downcast_ref::<io::Error>()?.kind()));
        if let Some(code) = error.code() {
            return match code {
                &SqlState::INVALID_CATALOG_NAME => Self::NoSuchDatabase { target, message },
                _ if code.code().starts_with("28") => Self::Authentication { target, message },
                _ => Self::Rejected {
                    target,
                    message,
                    code: code.clone(),
                },
            };
        }
        // The driver keeps the kind of its errors private, so only their text tells them apart.
        if is_tls_failure(error) {
            Self::Tls { target, message }
        } else if message.ends_with("password missing") {
            let message = "the server wants a password, and none was given".to_owned();
            Self::Authentication { target, message }
        } else if message.starts_with("authentication error") {
            Self::Authentication { target, message }
        } else if let Some(io::ErrorKind::ConnectionRefused | io::ErrorKind::NotFound) = io_kind {
            Self::Refused { target }
        } else {
            Self::Other { target, message }
        }
    }
}

pub(super) fn is_tls_failure(error: &tokio_postgres::Error) -> bool {
    error.to_string().contains("TLS handshake")
}
