mod attempt_error;
mod connector;
mod error;
mod handshake;
mod login;
mod notifications;

pub use error::ConnectError;
pub(crate) use login::{CancelSender, IoFuture};
pub use notifications::{NotificationError, Notifications};
