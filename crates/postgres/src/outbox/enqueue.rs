//! Describes messages, checks them against the limits, and stores them.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::Serialize;
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use super::notification;
use crate::database::Database;
use crate::error::Error;

// `task_outbox_enqueue`, in the migrations, has the same limits for one message.
const MAX_TOPIC_BYTES: usize = 255;
const MAX_KEY_BYTES: usize = 255;
/// Names and values together.
const MAX_HEADER_BYTES: usize = 8 << 10;
const MAX_PAYLOAD_BYTES: usize = 1 << 20;
/// A hundred years.
pub(super) const MAX_DELAY: Duration = Duration::from_secs(36_525 * 24 * 3600);
const MAX_BATCH_MESSAGES: usize = 100_000;
const MAX_BATCH_BYTES: usize = 64 << 20;

const INSERT_ONE: &str = "\
    INSERT INTO task_outbox (payload, topic, due_at, ordering_key, headers, enqueued_in)
    VALUES ($1, $2, statement_timestamp() + make_interval(secs => $3), $4, $5::text::jsonb, $6)
    RETURNING id, tableoid";

const INSERT_ALL: &str = "\
    WITH inserted AS (
        INSERT INTO task_outbox (payload, topic, due_at, ordering_key, headers, enqueued_in)
        SELECT unnest($1::bytea[]), $2, (SELECT statement_timestamp() + make_interval(secs => $3)), $4,
            (SELECT $5::text::jsonb), $6
        RETURNING id, tableoid AS outbox)
    SELECT array_agg(id), min(outbox) FROM inserted";

/// A message that is yet to be enqueued, from [`Outbox::message`](crate::Outbox::message).
#[derive(Debug, Clone)]
#[must_use = "nothing is stored until `enqueue` is awaited"]
pub struct MessageBuilder<'a> {
    db: &'a Database,
    topic: String,
    payload: Vec<u8>,
    delay: Option<Duration>,
    ordering_key: Option<String>,
    headers: BTreeMap<String, String>,
}

impl<'a> MessageBuilder<'a> {
    pub(super) fn new(db: &'a Database, topic: String) -> Self {
        Self {
            db,
            topic,
            payload: Vec::new(),
            delay: None,
            ordering_key: None,
            headers: BTreeMap::new(),
        }
    }

    /// Sets the payload, of at most 1 MiB. The default is empty.
    pub fn payload(mut self, payload: impl Into<Vec<u8>>) -> Self {
        self.payload = payload.into();
        self
    }

    /// Sets the payload to `value` as JSON, which [`Message::json`](crate::Message::json) reads.
    pub fn json(self, value: &(impl Serialize + ?Sized)) -> Result<Self, Error> {
        Ok(self.payload(serde_json::to_vec(value).map_err(Error::Json)?))
    }

    /// Delivers it no sooner than this long after the enqueue, by the server's clock.
    pub fn after(mut self, delay: Duration) -> Self {
        self.delay = Some(delay);
        self
    }

    /// Delivers it only after every earlier message with this key, whatever their topics. A key has
    /// at most 255 bytes.
    ///
    /// Like a row lock, enqueuing waits for any other open transaction that has enqueued the key.
    pub fn ordered_by(mut self, key: impl Display) -> Self {
        self.ordering_key = Some(key.to_string());
        self
    }

    /// Adds a header, or replaces the one of that name. Names and values may have 8 KiB in all.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.insert(name.into(), value.into());
        self
    }

    /// Adds the message to the current transaction, and returns its id. It is delivered if, and only
    /// if, that transaction commits. Outside a transaction this is [`Error::NoTransaction`].
    pub async fn enqueue(self) -> Result<i64, Error> {
        self.enqueue_one(&self.payload).await
    }

    /// Like [`enqueue`](Self::enqueue), with a message for each payload, in one statement. A batch
    /// has at most 100,000 payloads and 64 MiB. Returns the ids in the same order.
    pub fn enqueue_all(
        self,
        payloads: impl IntoIterator<Item: AsRef<[u8]> + Send + 'a>,
    ) -> BoxFuture<'a, Result<Vec<i64>, Error>> {
        // The future's type must not mention the iterator's. A closure in that would keep the
        // compiler from seeing that the caller's future is `Send`.
        let payloads = collect_batch(payloads);
        Box::pin(async move {
            self.check()?;
            if !self.payload.is_empty() {
                let cause = "has a payload already, so it cannot be enqueued with others";
                return Err(Error::InvalidMessage(cause));
            }
            let payloads = payloads?;
            if payloads.is_empty() {
                return Ok(Vec::new());
            }
            let payloads = Vec::from_iter(payloads.iter().map(AsRef::as_ref));
            Ok(self.insert(INSERT_ALL, &payloads).await?.try_get(0)?)
        })
    }

    pub(super) async fn enqueue_one(&self, payload: &[u8]) -> Result<i64, Error> {
        self.check()?;
        check_size("payload", payload.len(), MAX_PAYLOAD_BYTES)?;
        Ok(self.insert(INSERT_ONE, &payload).await?.try_get(0)?)
    }

    fn check(&self) -> Result<(), Error> {
        if !self.db.in_transaction() {
            return Err(Error::NoTransaction);
        }
        let key = self.ordering_key.as_deref().unwrap_or_default();
        let headers = self.headers.iter().flat_map(|(name, value)| [name, value]);
        let header_bytes = headers.clone().map(String::len).sum();
        check_size("topic", self.topic.len(), MAX_TOPIC_BYTES)?;
        check_size("ordering key", key.len(), MAX_KEY_BYTES)?;
        check_size("headers", header_bytes, MAX_HEADER_BYTES)?;
        let mut texts = headers.map(String::as_str).chain([&self.topic, key]);
        let cause = match self.delay {
            Some(_) if self.ordering_key.is_some() => {
                "cannot have both an ordering key and a delay"
            }
            Some(delay) if delay > MAX_DELAY => "may be delayed by 100 years at most",
            _ if texts.any(|text| text.contains('\0')) => {
                "cannot have a NUL character in its topic, ordering key or headers"
            }
            _ => return Ok(()),
        };
        Err(Error::InvalidMessage(cause))
    }

    async fn insert(&self, sql: &str, payloads: &(dyn ToSql + Sync)) -> Result<Row, Error> {
        let delay = self.delay.unwrap_or_default().as_secs_f64();
        let headers = (!self.headers.is_empty()).then(|| serde_json::to_string(&self.headers));
        let headers = headers.transpose().map_err(Error::Json)?;
        let span = tracing::Span::current().metadata().map(|span| span.name());
        let values: [&(dyn ToSql + Sync); _] = [
            payloads,
            &self.topic,
            &delay,
            &self.ordering_key,
            &headers,
            &span,
        ];
        let row = self.db.query_fixed_row(sql, &values).await?;
        let notify = notification::statement(row.try_get(1)?, &self.topic);
        self.db.notify_after_commit(notify)?;
        Ok(row)
    }
}

/// Stops reading at the first payload that is past a limit.
fn collect_batch<P: AsRef<[u8]>>(payloads: impl IntoIterator<Item = P>) -> Result<Vec<P>, Error> {
    let (mut batch, mut batch_bytes) = (Vec::new(), 0);
    for payload in payloads {
        let bytes = payload.as_ref().len();
        check_size("payload", bytes, MAX_PAYLOAD_BYTES)?;
        batch_bytes += bytes;
        if batch.len() == MAX_BATCH_MESSAGES || batch_bytes > MAX_BATCH_BYTES {
            return Err(Error::BatchTooLarge {
                max_messages: MAX_BATCH_MESSAGES,
                max_bytes: MAX_BATCH_BYTES,
            });
        }
        batch.push(payload);
    }
    Ok(batch)
}

fn check_size(part: &'static str, bytes: usize, limit: usize) -> Result<(), Error> {
    if bytes > limit {
        return Err(Error::MessageTooLarge { part, bytes, limit });
    }
    Ok(())
}
