//! PostgreSQL transactions bound to the current task, on a pool with counted leases.

mod connect;
mod describe;

pub use connect::{ConnectError, ConnectOptions, NotificationError, Notifications, ParseError};
pub use tokio_postgres;
