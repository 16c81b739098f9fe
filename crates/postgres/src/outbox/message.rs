//! The outbox's rows, as callers see them.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde::Deserialize;
use serde_json::value::RawValue;
use tokio_postgres::Row;

use crate::error::Error;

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
    /// As it was enqueued.
    pub ordering_key: Option<String>,
    /// As they were enqueued.
    pub headers: BTreeMap<String, String>,
    /// The name of the `tracing` span in which it was enqueued.
    pub enqueued_in: Option<String>,
}

impl Message {
    /// A message to test a handler with: a first attempt, with the id 1. Its fields can be changed.
    ///
    /// ```
    /// let mut message = task_postgres::Message::new("order placed", "31");
    /// message.attempt = 2;
    /// assert_eq!(message.json::<i64>()?, 31);
    /// # anyhow::Ok(())
    /// ```
    pub fn new(topic: impl Into<String>, payload: impl Into<Vec<u8>>) -> Self {
        Self {
            id: 1,
            topic: topic.into(),
            payload: payload.into(),
            attempt: 1,
            ordering_key: None,
            headers: BTreeMap::new(),
            enqueued_in: None,
        }
    }

    /// Reads the payload as JSON.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        serde_json::from_slice(&self.payload).map_err(Error::Json)
    }

    /// From a row that starts with
    /// `id, topic, payload, attempts, ordering_key, headers::text, enqueued_in`.
    pub(super) fn from_row(row: &Row) -> Self {
        Self {
            id: row.get(0),
            topic: row.get(1),
            payload: row.get(2),
            attempt: row.get(3),
            ordering_key: row.get(4),
            headers: row
                .get::<_, Option<&str>>(5)
                .map(headers)
                .unwrap_or_default(),
            enqueued_in: row.get(6),
        }
    }
}

/// SQL may have stored any JSON value in a header. One that is no string is kept as its JSON text.
fn headers(object: &str) -> BTreeMap<String, String> {
    let values: BTreeMap<String, &RawValue> = serde_json::from_str(object).unwrap_or_default();
    let text = |json: &str| serde_json::from_str(json).unwrap_or_else(|_| json.to_owned());
    let headers = values.into_iter();
    headers
        .map(|(name, value)| (name, text(value.get())))
        .collect()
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
    /// Waiting for a relay, for their time, or for an earlier message of their key.
    pub pending: i64,
    /// Held by a relay.
    pub claimed: i64,
    /// Given up on.
    pub dead: i64,
}
