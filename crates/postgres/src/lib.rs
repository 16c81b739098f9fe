#![doc = include_str!("../README.md")]

// A module may import only those before it in this order: `sync`, `driver`, `holder` and
// `transaction_options`, which any folder may use; then `connect`, `error`, `sql`, `pool`,
// `transaction`, `database` and `outbox`.
mod connect;
mod database;
mod driver;
mod error;
mod holder;
mod outbox;
mod pool;
mod sql;
mod sync;
mod transaction;
mod transaction_options;

pub use connect::{ConnectError, ConnectOptions, NotificationError, Notifications, ParseError};
pub use database::{BuildError, CopyIn, CopyInRows, CopyOut, Database, DatabaseBuilder, RowStream};
pub use error::{Doom, Error, RelayError};
pub use holder::Holder;
pub use outbox::{
    DeadLetter, Message, MessageBuilder, Outbox, OutboxCounts, Relay, RelayBuilder, RelayProbe,
    RelayReport, RelayUnfinished, Verdict,
};
pub use tokio_postgres::{self, Row, error::SqlState, types::ToSql};
pub use transaction_options::{Isolation, RetryOptions, TransactionOptions};
