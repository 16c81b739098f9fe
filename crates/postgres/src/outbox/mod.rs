//! A transactional outbox: messages are stored in the caller's transaction, and delivered after it
//! commits.
//!
//! [`Outbox`] writes and inspects the table, [`migrate`] creates it, and [`relay`] delivers from
//! it. This folder may import `database`, `connect` and `error`. Nothing else in the crate imports
//! it.

mod message;
mod migrate;
mod relay;

use bounded_executor::Executor;
use tokio_postgres::Row;

use crate::database::Database;
use crate::error::Error;

pub use message::{DeadLetter, Message, OutboxCounts};
pub use relay::{Relay, RelayBuilder, RelayReport, RelayUnfinished};

/// The most bytes in a topic.
const MAX_TOPIC_BYTES: usize = 255;
/// The most bytes in a payload.
const MAX_PAYLOAD_BYTES: usize = 1 << 20;

/// The table `task_outbox`, in the database's current schema.
#[derive(Debug, Clone)]
pub struct Outbox {
    db: Database,
    /// With its schema, and quoted for SQL.
    table: String,
}

impl Outbox {
    /// Creates or migrates the outbox's tables. Any number of processes may do so at once.
    pub async fn open(db: &Database) -> Result<Self, Error> {
        Ok(Self {
            table: migrate::run(db).await?,
            db: db.clone(),
        })
    }

    /// Adds a message to the current transaction, and returns its id. It is delivered if, and only
    /// if, that transaction commits. Outside a transaction this is [`Error::NoTransaction`].
    pub async fn enqueue(&self, topic: &str, payload: impl AsRef<[u8]>) -> Result<i64, Error> {
        let payload = payload.as_ref();
        if !self.db.in_transaction() {
            return Err(Error::NoTransaction);
        }
        for (part, bytes, limit) in [
            ("topic", topic.len(), MAX_TOPIC_BYTES),
            ("payload", payload.len(), MAX_PAYLOAD_BYTES),
        ] {
            if bytes > limit {
                return Err(Error::MessageTooLarge { part, bytes, limit });
            }
        }
        let sql = "INSERT INTO task_outbox (topic, payload) VALUES ($1, $2) \
                   RETURNING id, pg_notify('task_outbox_' || tableoid, '')";
        Ok(self.db.query_one(sql, &[&topic, &payload]).await?.get(0))
    }

    /// Starts describing a relay that delivers on `executor`.
    pub fn relay(&self, executor: &Executor) -> RelayBuilder {
        let options = self.db.connect_options().clone();
        RelayBuilder::new(options, self.table.clone(), executor.clone())
    }

    /// Counts the messages. It reads the whole table.
    pub async fn counts(&self) -> Result<OutboxCounts, Error> {
        let row = self
            .db
            .query_one(
                "SELECT count(due_at), count(relay), count(*) FROM task_outbox",
                &[],
            )
            .await?;
        let (pending, claimed) = (row.get(0), row.get(1));
        Ok(OutboxCounts {
            pending,
            claimed,
            dead: row.get::<_, i64>(2) - pending - claimed,
        })
    }

    /// Lists at most `limit` dead letters whose id is above `after`, in order. Start with 0.
    pub async fn dead_letters(&self, after: i64, limit: u32) -> Result<Vec<DeadLetter>, Error> {
        let sql = "SELECT id, topic, payload, attempts, enqueued_at, coalesce(last_error, '') FROM task_outbox \
                   WHERE due_at IS NULL AND relay IS NULL AND id > $1 ORDER BY id LIMIT $2";
        let rows = self.db.query(sql, &[&after, &i64::from(limit)]).await?;
        let letter = |row: &Row| DeadLetter {
            message: Message::from_row(row),
            enqueued_at: row.get(4),
            error: row.get(5),
        };
        Ok(rows.iter().map(letter).collect())
    }

    /// Gives a dead letter a fresh set of attempts, under the same id. False if there is no such letter.
    pub async fn requeue(&self, id: i64) -> Result<bool, Error> {
        let sql = "UPDATE task_outbox SET due_at = now(), attempts = 0, interruptions = 0 \
                   WHERE id = $1 AND due_at IS NULL AND relay IS NULL \
                   RETURNING pg_notify('task_outbox_' || tableoid, '')";
        Ok(self.db.execute(sql, &[&id]).await? == 1)
    }

    /// Deletes a dead letter. False if there is no such letter.
    pub async fn discard(&self, id: i64) -> Result<bool, Error> {
        let sql = "DELETE FROM task_outbox WHERE id = $1 AND due_at IS NULL AND relay IS NULL";
        Ok(self.db.execute(sql, &[&id]).await? == 1)
    }
}
