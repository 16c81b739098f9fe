mod open;
mod options;
mod parse;
mod tls;

pub(crate) use open::{CancelSender, IoFuture};
pub use open::{ConnectError, NotificationError, Notifications};
pub use options::ConnectOptions;
pub use parse::ParseError;
