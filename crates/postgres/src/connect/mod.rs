//! From a connection string to an open connection.

mod certificate;
mod error;
mod failure;
mod handshake;
mod hosts;
mod login;
mod names;
mod notifications;
mod options;
mod parameters;
mod password;
mod require_auth;
mod server_kind;
mod service;
mod settings;
mod syntax;
mod tls;
mod verify;

pub use error::{ConnectError, ParseError};
pub(crate) use login::{Canceller, Driver};
pub use notifications::{NotificationError, Notifications};
pub use options::ConnectOptions;
