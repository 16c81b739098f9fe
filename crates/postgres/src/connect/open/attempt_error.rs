//! What went wrong at one address.

use std::error::Error as _;
use std::io;
use std::time::Duration;

use tokio_postgres::error::SqlState;

use crate::connect::options::ForbiddenMethod;
use crate::driver::describe;

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum AttemptError {
    #[error("{0}")]
    Rejected(String, SqlState),
    #[error("{0}")]
    Authentication(String),
    #[error("{0}")]
    NoSuchDatabase(String),
    #[error("{0}")]
    Tls(String),
    #[error("the server does not support TLS")]
    NoTls,
    #[error("{0}")]
    Other(String),
    #[error("timed out after {0:?}")]
    TimedOut(Duration),
    #[error("connection refused")]
    Refused,
}

const NO_PASSWORD: &str = "the server wants a password, and none was given";

impl AttemptError {
    /// Orders errors from the most useful to report, 0, to the least. A server that is full or
    /// starting comes first, because a caller can wait and try again.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Rejected(..) => 0,
            Self::Authentication(_) => 1,
            Self::NoSuchDatabase(_) => 2,
            Self::Tls(_) | Self::NoTls => 3,
            Self::Other(_) | Self::TimedOut(_) | Self::Refused => 4,
        }
    }

    /// Whether no line of `pg_hba.conf` admits this connection. The file's name is in the server's
    /// message in every language.
    pub fn is_from_hba(&self) -> bool {
        matches!(self, Self::Authentication(message) if message.contains("pg_hba.conf"))
    }

    pub fn is_about_password(&self) -> bool {
        matches!(self, Self::Authentication(message)
            if message == NO_PASSWORD || message.contains(SqlState::INVALID_PASSWORD.code()))
    }

    pub fn with_remark(mut self, remark: &str) -> Self {
        if let Self::Authentication(message) | Self::Tls(message) = &mut self {
            *message += &format!(" ({remark})");
        }
        self
    }
}

impl From<io::Error> for AttemptError {
    fn from(error: io::Error) -> Self {
        Self::from(&error)
    }
}

impl From<&io::Error> for AttemptError {
    fn from(error: &io::Error) -> Self {
        use io::ErrorKind::{ConnectionRefused, NotFound};
        match error.get_ref() {
            Some(cause) if cause.is::<ForbiddenMethod>() => Self::Authentication(cause.to_string()),
            // In TLS 1.3, the server objects to a client's certificate after the handshake.
            Some(cause) if cause.is::<rustls::Error>() => Self::Tls(cause.to_string()),
            _ if matches!(error.kind(), ConnectionRefused | NotFound) => Self::Refused,
            _ => Self::Other(error.to_string()),
        }
    }
}

impl From<tokio_postgres::Error> for AttemptError {
    fn from(error: tokio_postgres::Error) -> Self {
        let message = describe(&error);
        // The driver keeps the kind of its errors private, so only their text tells them apart.
        match error.code() {
            Some(&SqlState::INVALID_CATALOG_NAME) => Self::NoSuchDatabase(message),
            Some(code) if code.code().starts_with("28") => Self::Authentication(message),
            Some(code) => Self::Rejected(message, code.clone()),
            None if message.ends_with("server does not support TLS") => Self::NoTls,
            None if error.to_string().contains("TLS handshake") => Self::Tls(message),
            None if message.ends_with("password missing") => {
                Self::Authentication(NO_PASSWORD.to_owned())
            }
            None if message.starts_with("authentication error") => Self::Authentication(message),
            None => {
                let cause = error
                    .source()
                    .and_then(|cause| cause.downcast_ref::<io::Error>());
                cause.map_or(Self::Other(message), Self::from)
            }
        }
    }
}
