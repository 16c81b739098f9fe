#![doc = include_str!("../README.md")]

mod autocommit;
mod builder;
mod connect;
mod database;
mod describe;
mod error;
mod outbox;
mod pool;
mod sql;
mod transaction;

pub use builder::{BuildError, DatabaseBuilder};
pub use connect::{ConnectError, ConnectOptions, NotificationError, Notifications, ParseError};
pub use database::Database;
pub use error::{Doom, Error, RelayError};
pub use outbox::{
    DeadLetter, Message, Outbox, OutboxCounts, Relay, RelayBuilder, RelayReport, RelayUnfinished,
};
pub use pool::Holder;
pub use tokio_postgres::{self, Row, error::SqlState, types::ToSql};
pub use transaction::{Isolation, TransactionOptions};
