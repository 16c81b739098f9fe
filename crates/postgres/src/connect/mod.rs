//! From a connection string to an open connection, as libpq and pgjdbc do it.
//!
//! Each folder may import those listed before it:
//!
//! 1. [`parse`] reads the string, the service file and the environment into named values.
//! 2. [`tls`] holds the `ssl*` settings and checks certificates.
//! 3. [`options`] gives the values their meaning, as a [`ConnectOptions`].
//! 4. [`open`] finds a server and logs in.
//!
//! From the rest of the crate, this folder imports only `driver`.

mod open;
mod options;
mod parse;
mod tls;

pub(crate) use open::{CancelSender, IoFuture};
pub use open::{ConnectError, NotificationError, Notifications};
pub use options::ConnectOptions;
pub use parse::ParseError;
