//! A transactional outbox: work that is promised in one transaction and done after it commits.

mod migrate;
mod relay;

use std::time::SystemTime;

use bounded_executor::Executor;

pub use relay::{Relay, RelayBuilder, RelayReport, RelayUnfinished};

use crate::{Database, Error, Row};

/// The most bytes in a topic.
const TOPIC_LIMIT: usize = 255;
/// The most bytes in a payload.
const PAYLOAD_LIMIT: usize = 1 << 20;

/// The table `task_outbox`, in the database's current schema.
#[derive(Debug, Clone)]
pub struct Outbox {
    db: Database,
    /// With its schema, and quoted for SQL.
    table: String,
}

/// What a relay's handler is given.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// The same on every delivery and never another message's, even after a failover, so that a
    /// receiver can ignore a repeat. It needs 53 bits.
    pub id: i64,
    /// As it was enqueued.
    pub topic: String,
    /// As it was enqueued.
    pub payload: Vec<u8>,
    /// How many times it has been claimed, this time included.
    pub attempt: i32,
}

impl Message {
    /// From a row that starts with `id, topic, payload, attempts`.
    fn from_row(row: &Row) -> Self {
        Self {
            id: row.get(0),
            topic: row.get(1),
            payload: row.get(2),
            attempt: row.get(3),
        }
    }
}

/// A message that the relays have given up on. It stays until it is requeued or discarded.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeadLetter {
    /// The message, with the number of its last attempt.
    pub message: Message,
    /// When its transaction began.
    pub enqueued_at: SystemTime,
    /// Why the last attempt failed.
    pub error: String,
}

/// How many messages are in each state.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct OutboxCounts {
    /// Waiting for a relay, or for their next attempt.
    pub pending: i64,
    /// Held by a relay.
    pub claimed: i64,
    /// Given up on.
    pub dead: i64,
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
            ("topic", topic.len(), TOPIC_LIMIT),
            ("payload", payload.len(), PAYLOAD_LIMIT),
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
