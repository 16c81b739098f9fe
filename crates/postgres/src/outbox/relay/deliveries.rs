//! The messages that a relay has on its executor, and what became of them.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bounded_executor::{BoxError, Canceller, Cause, Executor, TaskError, fallible, named};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::time::Instant;
use tracing::Instrument;

use super::batch::ClaimLimit;
use super::outcome::{Claim, Finished, Outcome, Verdict};
use super::prefetch::{MAX_MESSAGES, Prefetch};
use super::settings::Settings;
use super::store::Claimed;
use crate::outbox::message::Message;

/// After handing back what its executor would not start, a relay leaves it to others for this long.
const PAUSE_AFTER_NO_START: Duration = Duration::from_millis(200);
/// A handler past its timeout, or a locked row, is a problem once it has lasted this long. A handler
/// that awaits is dropped sooner, and relays lock each other's rows only for a moment.
const BLOCKED_AFTER: Duration = Duration::from_secs(1);

/// Whether a queued delivery started or was withdrawn. The worker and the relay race to set it, so
/// a message that is handed back is never also handled here.
enum Start {
    At(Instant),
    Withdrawn,
}

struct Delivery {
    canceller: Canceller,
    /// Kept only for the observer.
    topic: Option<String>,
    bytes: usize,
    submitted: Instant,
    start: Arc<OnceLock<Start>>,
}

impl Delivery {
    fn started(&self) -> Option<Instant> {
        match self.start.get() {
            Some(Start::At(started)) => Some(*started),
            _ => None,
        }
    }

    /// Takes the delivery back if it has not started, and says whether it did. Cancelling the task
    /// without this check would also interrupt a handler that has just started.
    fn withdraw(&self) -> bool {
        let is_withdrawn = self.start.set(Start::Withdrawn).is_ok();
        if is_withdrawn {
            self.canceller.cancel();
        }
        is_withdrawn
    }
}

type Handler = Arc<dyn Fn(Message) -> BoxFuture<'static, Result<Verdict, String>> + Send + Sync>;
type TaskResult = Result<Verdict, TaskError<String>>;

/// Is told each delivery's topic and outcome.
pub(super) type Observer = Arc<dyn Fn(&str, &Outcome) + Send + Sync>;

pub(super) struct Deliveries {
    pub(super) executor: Executor,
    handler: Handler,
    observer: Option<Observer>,
    timeout: Duration,
    prefetch: Prefetch,
    tasks: FuturesUnordered<BoxFuture<'static, (Claim, TaskResult)>>,
    in_flight: HashMap<Claim, Delivery>,
    bytes_in_flight: usize,
    /// For the next exchange to record.
    pub(super) finished: Vec<Finished>,
    /// Finished deliveries that could not be recorded, because another session had their rows
    /// locked.
    pub(super) unrecorded: Vec<Finished>,
    /// No claim is made before this.
    pub(super) resume_at: Instant,
}

impl Deliveries {
    pub(super) fn new<F, V, E>(
        executor: Executor,
        handler: impl FnOnce(Message) -> F + Clone + Send + Sync + 'static,
        observer: Option<Observer>,
        settings: &Settings,
    ) -> Self
    where
        F: Future<Output = Result<V, E>> + Send + 'static,
        V: Into<Verdict>,
        E: Into<BoxError> + 'static,
    {
        // The error becomes text on the worker, where a panic in its `Display` is caught.
        let describe = |error: E| Cause::Error(error.into()).to_string();
        let handler = Arc::new(move |message| {
            handler.clone()(message)
                .map(move |result| result.map(V::into).map_err(describe))
                .boxed()
        });
        Self {
            executor,
            handler,
            observer,
            timeout: settings.delivery_timeout,
            prefetch: Prefetch::new(settings.prefetch_timeout),
            tasks: FuturesUnordered::new(),
            in_flight: HashMap::new(),
            bytes_in_flight: 0,
            finished: Vec::new(),
            unrecorded: Vec::new(),
            resume_at: Instant::now(),
        }
    }

    pub(super) fn claims(&self) -> Vec<Claim> {
        let finished = self.finished.iter().chain(&self.unrecorded);
        let claims = self
            .in_flight
            .keys()
            .chain(finished.map(|finished| &finished.claim));
        claims.copied().collect()
    }

    pub(super) fn held(&self) -> usize {
        self.in_flight.len() + self.finished.len() + self.unrecorded.len()
    }

    pub(super) fn claim_limit(&self) -> ClaimLimit {
        // A message that did not start must not be claimed again in the exchange that returns it.
        let is_returned = |finished: &Finished| matches!(finished.outcome, Outcome::NotStarted);
        // Outcomes that cannot be recorded must not pile up without end.
        if self.finished.iter().any(is_returned) || self.held() > MAX_MESSAGES {
            return ClaimLimit::NONE;
        }
        let (executor, messages) = (self.executor.snapshot(), self.in_flight.len());
        self.prefetch
            .claim_limit(&executor, messages, self.bytes_in_flight)
    }

    pub(super) fn start(&mut self, Claimed { message, is_first }: Claimed, now: Instant) {
        let (id, attempt, bytes) = (message.id, message.attempt, message.payload.len());
        let claim = Claim { id, attempt };
        if self.in_flight.contains_key(&claim) {
            // The server lost the first claim in a failover. The delivery under way serves both.
            return;
        }
        if !is_first {
            return self.finished.push(Finished::new(claim, Outcome::NotFirst));
        }
        // Reserve room first, so that the executor's rejection policy never applies to a delivery.
        // Other work may have filled the executor since the claim.
        let Some(room) = self.executor.try_room() else {
            self.resume_at = now + PAUSE_AFTER_NO_START;
            return self
                .finished
                .push(Finished::new(claim, Outcome::NotStarted));
        };
        let (handler, limit) = (Arc::clone(&self.handler), self.timeout);
        let topic = self.observer.as_ref().map(|_| message.topic.clone());
        let start = Arc::new(OnceLock::new());
        let its_start = Arc::clone(&start);
        let deliver = async move {
            if its_start.set(Start::At(Instant::now())).is_err() {
                // Withdrawn. `collect_next` sees that and ignores this `Ok`, so the row is kept.
                return Ok(Verdict::Delivered);
            }
            let timed_out = |_| Err(format!("the handler took longer than {limit:?}"));
            let span = tracing::info_span!(
                "outbox delivery",
                id,
                topic = message.topic,
                attempt,
                enqueued_in = message.enqueued_in
            );
            let handle = async { handler(message).await }.instrument(span);
            tokio::time::timeout(limit, handle)
                .await
                .unwrap_or_else(timed_out)
        };
        let task = room.submit_async(named("outbox delivery", fallible(deliver)));
        let delivery = Delivery {
            canceller: task.canceller(),
            topic,
            bytes,
            submitted: now,
            start,
        };
        self.in_flight.insert(claim, delivery);
        self.bytes_in_flight += bytes;
        self.tasks
            .push(task.map(move |result| (claim, result)).boxed());
    }

    /// Waits for a delivery to end; for ever, if there is none.
    pub(super) async fn collect_next(&mut self) {
        let Some((claim, result)) = self.tasks.next().await else {
            return std::future::pending().await;
        };
        let delivery = self
            .in_flight
            .remove(&claim)
            .expect("each task has an entry");
        self.bytes_in_flight -= delivery.bytes;
        if let Some(started) = delivery.started() {
            self.prefetch.note_delivery(started - delivery.submitted);
        }
        let outcome = match (delivery.start.get(), result) {
            (Some(Start::Withdrawn), _) => Outcome::NotStarted,
            (_, Ok(verdict)) => Outcome::Handled(verdict),
            (_, Err(TaskError::Failed(error))) => Outcome::Failed(error),
            (_, Err(TaskError::Panicked(panic))) => Outcome::Failed(panic.to_string()),
            (_, Err(_)) => {
                self.resume_at = Instant::now() + PAUSE_AFTER_NO_START;
                Outcome::NotStarted
            }
        };
        if let Some((observer, topic)) = self.observer.as_ref().zip(delivery.topic) {
            observer(&topic, &outcome);
        }
        self.finished.push(Finished::new(claim, outcome));
    }

    pub(super) fn collect_finished(&mut self) {
        // With tokio's budget spent, a task that has ended would look like one that has not.
        while tokio::task::unconstrained(self.collect_next())
            .now_or_never()
            .is_some()
        {}
    }

    /// Withdraws the messages that have waited too long for a thread, and returns their number.
    pub(super) fn withdraw_waiting(&mut self, now: Instant) -> usize {
        let deliveries = self.in_flight.values();
        let running = deliveries.clone().filter_map(Delivery::started).count();
        let withdrawn = deliveries
            .filter(|delivery| now - delivery.submitted >= self.prefetch.timeout)
            .filter(|delivery| delivery.withdraw())
            .count();
        if withdrawn > 0 {
            self.prefetch
                .note_timeout(&self.executor.snapshot(), running);
        }
        withdrawn
    }

    /// How many handlers are past their timeout without having reached an await.
    pub(super) fn blocked(&self, now: Instant) -> usize {
        let limit = self.timeout.saturating_add(BLOCKED_AFTER);
        let starts = self.in_flight.values().filter_map(Delivery::started);
        starts.filter(|started| now - *started > limit).count()
    }

    /// How many outcomes have been unrecorded for longer than another relay would keep their rows
    /// locked.
    pub(super) fn locked_out(&self, now: Instant) -> usize {
        let skips = self
            .unrecorded
            .iter()
            .filter_map(|finished| finished.skipped_at);
        skips
            .filter(|at| now.saturating_duration_since(*at) > BLOCKED_AFTER)
            .count()
    }

    /// Withdraws the queued deliveries. Running ones see `stop_requested`.
    pub(super) fn cancel_all(&self) {
        for delivery in self.in_flight.values() {
            delivery.canceller.cancel();
        }
    }
}

impl Drop for Deliveries {
    fn drop(&mut self) {
        // Nobody would record these, and other relays are about to take them over.
        self.cancel_all();
    }
}
