//! A transactional outbox: messages are stored in the caller's transaction, and delivered after it
//! commits.
//!
//! [`migrate`] creates the table, [`enqueue`] writes to it, and [`relay`] delivers from it. Nothing
//! else in the crate imports this folder.

mod enqueue;
mod message;
mod migrate;
mod notification;
mod relay;

use bounded_executor::Executor;
use futures_util::future::BoxFuture;
use tokio_postgres::Row;

use crate::database::Database;
use crate::error::Error;
use crate::transaction_options::{Isolation, TransactionOptions};

pub use enqueue::MessageBuilder;
pub use message::{DeadLetter, Message, OutboxCounts};
pub use relay::{Relay, RelayBuilder, RelayProbe, RelayReport, RelayUnfinished, Verdict};

/// The table `task_outbox`, in the database's current schema.
#[derive(Debug, Clone)]
pub struct Outbox {
    db: Database,
    /// Quoted for SQL.
    schema: String,
}

impl Outbox {
    /// Creates or migrates the outbox's tables. Any number of processes may do so at once.
    pub async fn open(db: &Database) -> Result<Self, Error> {
        Ok(Self {
            schema: migrate::run(db).await?,
            db: db.clone(),
        })
    }

    /// Starts describing a message of this topic, which has at most 255 bytes.
    pub fn message(&self, topic: impl Into<String>) -> MessageBuilder<'_> {
        MessageBuilder::new(&self.db, topic.into())
    }

    /// Adds a message to the current transaction, and returns its id. It is delivered if, and only
    /// if, that transaction commits. Outside a transaction this is [`Error::NoTransaction`].
    pub async fn enqueue(&self, topic: &str, payload: impl AsRef<[u8]>) -> Result<i64, Error> {
        self.message(topic).enqueue_one(payload.as_ref()).await
    }

    /// Adds a message for each payload, in one statement: see [`MessageBuilder::enqueue_all`].
    pub fn enqueue_all<'a>(
        &'a self,
        topic: &str,
        payloads: impl IntoIterator<Item: AsRef<[u8]> + Send + 'a>,
    ) -> BoxFuture<'a, Result<Vec<i64>, Error>> {
        self.message(topic).enqueue_all(payloads)
    }

    /// Starts describing a relay that delivers on `executor`.
    pub fn relay(&self, executor: &Executor) -> RelayBuilder {
        RelayBuilder::new(&self.db, &self.schema, executor.clone())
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
        let sql = "SELECT id, topic, payload, attempts, ordering_key, headers::text, enqueued_in, \
                   enqueued_at, coalesce(last_error, '') AS error FROM task_outbox \
                   WHERE due_at IS NULL AND relay IS NULL AND id > $1 ORDER BY id LIMIT $2";
        let rows = self.db.query(sql, &[&after, &i64::from(limit)]).await?;
        let letter = |row: &Row| DeadLetter {
            message: Message::from_row(row),
            enqueued_at: row.get("enqueued_at"),
            error: row.get("error"),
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

    /// Deletes a dead letter, which frees its ordering key. False if there is no such letter.
    ///
    /// Inside a transaction, a letter that has a key needs the isolation level read committed.
    pub async fn discard(&self, id: i64) -> Result<bool, Error> {
        let sql = "DELETE FROM task_outbox WHERE id = $1 AND due_at IS NULL AND relay IS NULL";
        let options = TransactionOptions::new().isolation(Isolation::ReadCommitted);
        let delete = async { Ok(self.db.execute(sql, &[&id]).await? == 1) };
        self.db.transaction_with(options, delete).await
    }
}
