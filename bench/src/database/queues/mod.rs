//! The outbox and its peers, behind one interface.

pub mod bare;
pub mod graphile;
mod handler;
pub mod ours;

use std::sync::Arc;

use anyhow::Result;

use super::clients::Operation;
use super::server::Scratch;

pub use handler::Handler;

const TOPIC: &str = "order";
const PAYLOAD: &[u8] = &[b'x'; 100];
/// Enough for every producer. Consumers have connections of their own.
const PRODUCER_CONNECTIONS: usize = 32;

/// Messages with the same ordering key, or with none.
#[derive(Clone, Copy)]
pub struct Batch {
    pub key: Option<u64>,
    pub messages: u64,
}

/// Its [`Operation`] is a transaction that enqueues one message.
pub trait Queue: Operation {
    /// Holds a row for each message whose delivery is not recorded.
    const TABLE: &str;
    type Consumer;

    fn scratch(&self) -> &Scratch;

    /// Enqueues all the batches in one transaction.
    async fn enqueue_all(&self, batches: &[Batch]) -> Result<()>;

    async fn start(&self, handler: Arc<Handler>) -> Result<Self::Consumer>;

    /// Returns when the outcome of every delivery is recorded in the table.
    async fn stop(consumer: Self::Consumer) -> Result<()>;
}
