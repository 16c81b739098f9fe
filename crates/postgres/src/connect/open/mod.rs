//! Opens a connection with given options.
//!
//! [`handshake`] goes through the hosts, [`login`] logs in at one address, and [`connector`] adds
//! TLS. Each failure is an [`attempt_error`], and together they make one [`ConnectError`]. This
//! folder may import the rest of `connect`, and `driver`.

mod attempt_error;
mod connector;
mod error;
mod handshake;
mod login;
mod notifications;

pub use error::ConnectError;
pub(crate) use login::{CancelSender, IoFuture};
pub use notifications::{NotificationError, Notifications};
