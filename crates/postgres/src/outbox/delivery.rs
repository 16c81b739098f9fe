//! The messages that a relay has on its executor, and what became of them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bounded_executor::{BoxError, Canceller, Cause, Executor, TaskError, fallible, named};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::Message;

/// Bounds a relay's memory, and each of its statements, whatever the executor's queue.
const MOST_HELD: usize = 1000;

/// A message's id and attempt. Another claim of the same message has another attempt.
pub(super) type Claim = (i64, i32);

pub(super) enum Fate {
    Delivered,
    Failed(String),
    /// The handler never ran, so the attempt does not count.
    Unstarted,
}

type Handler = Arc<dyn Fn(Message) -> BoxFuture<'static, Result<(), String>> + Send + Sync>;

pub(super) struct Deliveries {
    pub(super) executor: Executor,
    handler: Handler,
    timeout: Duration,
    tasks: FuturesUnordered<BoxFuture<'static, (Claim, Fate)>>,
    under_way: HashMap<Claim, Canceller>,
    /// Ended, and not yet recorded in the database.
    pub(super) ended: Vec<(Claim, Fate)>,
}

impl Deliveries {
    pub(super) fn new<F, E>(
        executor: Executor,
        handler: impl Fn(Message) -> F + Send + Sync + 'static,
        timeout: Duration,
    ) -> Self
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
        E: Into<BoxError> + 'static,
    {
        // The error becomes text on the worker, where a panic in its `Display` is caught.
        let describe = |error: E| Cause::Error(error.into()).to_string();
        let handler = Arc::new(move |message| {
            handler(message)
                .map(move |result| result.map_err(describe))
                .boxed()
        });
        Self {
            executor,
            handler,
            timeout,
            tasks: FuturesUnordered::new(),
            under_way: HashMap::new(),
            ended: Vec::new(),
        }
    }

    pub(super) fn claims(&self) -> Vec<Claim> {
        self.under_way
            .keys()
            .chain(self.ended.iter().map(|(claim, _)| claim))
            .copied()
            .collect()
    }

    pub(super) fn held(&self) -> usize {
        self.under_way.len() + self.ended.len()
    }

    pub(super) fn has_unstarted(&self) -> bool {
        self.ended
            .iter()
            .any(|(_, fate)| matches!(fate, Fate::Unstarted))
    }

    pub(super) fn room(&self) -> usize {
        self.executor
            .snapshot()
            .room
            .min(MOST_HELD - self.under_way.len())
    }

    pub(super) fn start(&mut self, message: Message) {
        let claim = (message.id, message.attempt);
        // A reserved room keeps the executor's policy out of it. Somebody else may have taken the place.
        let Some(room) = self.executor.try_room() else {
            return self.ended.push((claim, Fate::Unstarted));
        };
        let (handler, limit) = (Arc::clone(&self.handler), self.timeout);
        let deliver = async move {
            let timed_out = |_| Err(format!("the handler took longer than {limit:?}"));
            tokio::time::timeout(limit, handler(message))
                .await
                .unwrap_or_else(timed_out)
        };
        let task = room.submit_async(named("outbox delivery", fallible(deliver)));
        self.under_way.insert(claim, task.canceller());
        self.tasks
            .push(task.map(move |result| (claim, fate(result))).boxed());
    }

    /// Waits for a delivery to end; for ever, if there is none.
    pub(super) async fn collect_next(&mut self) {
        let Some((claim, fate)) = self.tasks.next().await else {
            return std::future::pending().await;
        };
        self.under_way.remove(&claim);
        self.ended.push((claim, fate));
    }

    pub(super) fn collect_ended(&mut self) {
        while self.collect_next().now_or_never().is_some() {}
    }

    /// Withdraws the queued deliveries. Running ones see `stop_requested`.
    pub(super) fn cancel_all(&self) {
        self.under_way.values().for_each(|task| _ = task.cancel());
    }
}

impl Drop for Deliveries {
    fn drop(&mut self) {
        // Nobody would record these, and other relays are about to take them over.
        self.cancel_all();
    }
}

fn fate(result: Result<(), TaskError<String>>) -> Fate {
    match result {
        Ok(()) => Fate::Delivered,
        Err(TaskError::Failed(error)) => Fate::Failed(error),
        Err(TaskError::Panicked(panic)) => Fate::Failed(panic.to_string()),
        Err(_) => Fate::Unstarted,
    }
}
