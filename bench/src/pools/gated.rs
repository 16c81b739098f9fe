//! `spawn_blocking` behind a semaphore: how a tokio service gets a bound today.

use std::sync::Arc;

use bounded_executor::Capacity;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::peers::SpawnBlocking;
use super::{Body, Handle, Pool, Value};

pub struct Gated<const CARRIES_SPANS: bool = false> {
    threads: SpawnBlocking,
    permits: Arc<Semaphore>,
}

impl<const CARRIES_SPANS: bool> Gated<CARRIES_SPANS> {
    fn spawn<T: Value>(&self, permit: OwnedSemaphorePermit, body: impl Body<T>) -> impl Handle<T> {
        let span = CARRIES_SPANS.then(tracing::Span::current);
        self.threads.submit(move || {
            let _held = (permit, span.as_ref().map(tracing::Span::enter));
            body()
        })
    }
}

impl<const CARRIES_SPANS: bool> Pool for Gated<CARRIES_SPANS> {
    fn new(workers: usize, queue: Capacity) -> Self {
        let permits = match queue {
            Capacity::Bounded(slots) => workers + slots,
            Capacity::Unbounded => Semaphore::MAX_PERMITS,
        };
        Self {
            threads: SpawnBlocking::new(workers, queue),
            permits: Semaphore::new(permits).into(),
        }
    }

    fn submit<T: Value>(&self, body: impl Body<T>) -> impl Handle<T> {
        self.spawn(self.permits.clone().try_acquire_owned().unwrap(), body)
    }

    async fn detach_awaiting_room(&self, body: impl Body<()>) {
        drop(self.spawn(self.permits.clone().acquire_owned().await.unwrap(), body));
    }
}
