//! How many messages a relay may hold, and how long they may wait for a thread.
//!
//! Claiming more messages than there are threads saves round trips, but a message that waits here
//! is one that an idle relay cannot take. So a relay starts by filling its executor's queue, and
//! when messages wait too long it gives them back and holds only as many as were running. Each
//! delivery that ends then lets it hold one more.

use std::time::Duration;

use bounded_executor::{Capacity, Snapshot};

use super::batch::ClaimLimit;

/// These bound a relay's memory, and each of its statements, whatever the executor's queue.
pub(super) const MAX_MESSAGES: usize = 1000;
const MAX_BYTES: usize = 64 << 20;

pub(super) struct Prefetch {
    limit: usize,
    configured_timeout: Duration,
    /// The timeout in force. It is above the configured one while other work keeps the executor's
    /// queue long.
    pub(super) timeout: Duration,
    /// How many tasks the executor had finished when messages were last given back.
    finished_at_timeout: u64,
}

impl Prefetch {
    pub(super) fn new(timeout: Duration) -> Self {
        Self {
            limit: MAX_MESSAGES,
            configured_timeout: timeout,
            timeout,
            finished_at_timeout: 0,
        }
    }

    /// What a relay may claim, while it has this many messages and bytes on the executor.
    pub(super) fn claim_limit(
        &self,
        executor: &Snapshot,
        messages: usize,
        bytes: usize,
    ) -> ClaimLimit {
        // If other work keeps the executor full, the limit can fall to zero. Allow one message as
        // long as the executor finishes tasks, or the relay would never deliver again.
        let limit = self
            .limit
            .max(usize::from(finished(executor) > self.finished_at_timeout));
        let wanted = limit
            .saturating_sub(messages)
            .max(tasks_to_fill_threads(executor));
        ClaimLimit {
            messages: wanted.min(executor.room).min(MAX_MESSAGES - messages),
            bytes: MAX_BYTES.saturating_sub(bytes),
        }
    }

    pub(super) fn note_delivery(&mut self, waited: Duration) {
        self.limit += 1;
        self.timeout = self.timeout.min(2 * waited).max(self.configured_timeout);
    }

    /// Messages were given back, while this many of the relay's were running.
    pub(super) fn note_timeout(&mut self, executor: &Snapshot, running: usize) {
        self.limit = running;
        self.finished_at_timeout = finished(executor);
        if running == 0 {
            // They waited behind other work, not behind this relay's. With the same timeout, the
            // next ones might never start either.
            self.timeout *= 2;
        }
    }
}

fn finished(executor: &Snapshot) -> u64 {
    executor.succeeded + executor.failed
}

/// How many tasks the executor needs to put all of its threads to work.
fn tasks_to_fill_threads(executor: &Snapshot) -> usize {
    // A pool starts threads above its core size only once its queue is full.
    let queue_can_fill = matches!(executor.queue, Capacity::Bounded(..MAX_MESSAGES));
    if executor.threads < executor.max && queue_can_fill {
        return executor.room;
    }
    let threads = executor.threads.max(executor.core).max(1);
    threads.saturating_sub((executor.running + executor.queued) as usize)
}
