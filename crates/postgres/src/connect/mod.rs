//! From a connection string to an open connection.

mod error;
mod handshake;
mod notifications;
mod options;
mod settings;
mod syntax;
mod tls;

pub use error::{ConnectError, ParseError};
pub(crate) use handshake::drive;
pub use notifications::{NotificationError, Notifications};
pub use options::ConnectOptions;
