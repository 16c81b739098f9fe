//! The outbox's rows, as callers see them.

use std::time::SystemTime;

use tokio_postgres::Row;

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
    pub(super) fn from_row(row: &Row) -> Self {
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
