//! A relay's loop: record finished deliveries, claim as many messages as there is room for, and
//! wait for a delivery, a notification or a timer.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::batch::{BatchSizer, ClaimLimit};
use super::cursor::pause_after;
use super::deliveries::Deliveries;
use super::outcome::{Finished, Outcome, Verdict};
use super::settings::Settings;
use super::status::{StatusSender, warn};
use super::store::Store;
use crate::error::{Error, RelayError};

const FIRST_RECONNECT_DELAY: Duration = Duration::from_millis(20);
const MAX_RECONNECT_DELAY: Duration = Duration::from_secs(2);
/// Another relay locks a row only for a moment, so an outcome that was skipped is soon tried again.
const FIRST_RECORD_RETRY: Duration = Duration::from_millis(2);
/// Other work may be what fills the executor, and nothing tells the relay when that ends.
const ROOM_CHECK_INTERVAL: Duration = Duration::from_millis(10);
/// How often a relay that holds messages looks for those that are stuck.
const STALL_CHECK_INTERVAL: Duration = Duration::from_millis(250);
/// Handing messages back is logged again only after it has not happened for this long.
const QUIET_PERIOD: Duration = Duration::from_secs(60);

pub(super) struct EventLoop {
    settings: Arc<Settings>,
    deliveries: Deliveries,
    /// Closes when the relay is told to stop.
    stop: watch::Receiver<()>,
    is_stopping: bool,
    status: StatusSender,
    /// The wait before the next try to reconnect. `None` while the database works.
    reconnect_delay: Option<Duration>,
    batch: BatchSizer,
    next_stall_check: Instant,
    last_hand_back: Option<Instant>,
}

impl EventLoop {
    pub(super) fn new(
        settings: Arc<Settings>,
        deliveries: Deliveries,
        stop: watch::Receiver<()>,
        status: StatusSender,
    ) -> Self {
        Self {
            settings,
            deliveries,
            stop,
            is_stopping: false,
            status,
            reconnect_delay: None,
            batch: BatchSizer::new(),
            next_stall_check: Instant::now(),
            last_hand_back: None,
        }
    }

    pub(super) async fn run(mut self, mut store: Store) {
        while let Err(error) = self.serve(&mut store).await {
            match self.reconnect(store, error).await {
                Some(next) => store = next,
                None => return,
            }
        }
    }

    /// Opens new connections, with back-off, and moves the claims to them. `None` if the relay was
    /// stopped first.
    async fn reconnect(&mut self, failed: Store, mut error: Error) -> Option<Store> {
        // If only the claim connection failed, the old lock still holds. Keep it during the first
        // attempt, so that no other relay sweeps the claims meanwhile.
        let mut keys = vec![failed.lock.key];
        let mut lock = Some(failed.into_lock());
        loop {
            self.status.set_problem(Some(error.into()));
            let delay = self.reconnect_delay.unwrap_or(FIRST_RECONNECT_DELAY);
            self.reconnect_delay = Some(MAX_RECONNECT_DELAY.min(delay * 2));
            tokio::select! {
                () = sleep(delay) => {}
                _ = self.stop.changed(), if !self.is_stopping => {}
            }
            if self.is_finished() {
                return None;
            }
            let (settings, held) = (&self.settings, self.deliveries.claims());
            let reopen = async {
                let mut store = Store::open(settings).await?;
                let adopted = store.adopt(&keys, &held).await;
                // Even a failed adoption may have moved the claims to this key, with only its
                // answer lost. So the next attempt looks under this key too.
                keys.push(store.lock.key);
                adopted.map(|()| store)
            };
            match reopen.await {
                Ok(store) => {
                    self.status.count(|report| report.reconnects += 1);
                    return Some(store);
                }
                Err(next) => error = next,
            }
            drop(lock.take());
        }
    }

    /// Begins to stop if the owner asked or the executor is shut down. True once it is stopping and
    /// holds no message.
    fn is_finished(&mut self) -> bool {
        if !self.is_stopping {
            let was_asked_to_stop = self.stop.has_changed().is_err();
            let executor = &self.deliveries.executor;
            if was_asked_to_stop || executor.is_shut_down() {
                let cause = RelayError::ExecutorShutDown(executor.name().into());
                self.status
                    .set_problem((!was_asked_to_stop).then_some(cause));
                self.is_stopping = true;
                self.deliveries.cancel_all();
            }
        }
        self.deliveries.collect_finished();
        self.is_stopping && self.deliveries.held() == 0
    }

    /// Runs until the relay has stopped, or a request fails.
    async fn serve(&mut self, store: &mut Store) -> Result<(), Error> {
        let [mut next_claim, mut next_sweep] = [Instant::now(); 2];
        while !self.is_finished() {
            let now = Instant::now();
            if next_sweep <= now {
                store.sweep().await?;
                // A sweep reads the same kind of dead index entries as a full scan.
                next_sweep = now
                    + self
                        .settings
                        .sweep_interval()
                        .max(pause_after(now.elapsed()));
                // During a long drain every claim is full, and only this finds what committed behind
                // the cursor.
                next_claim = next_claim.min(now + store.time_until_claim().await?);
            }
            if self.next_stall_check <= now {
                self.next_stall_check =
                    now + self.settings.prefetch_timeout.min(STALL_CHECK_INTERVAL);
                self.check_stalls(now);
            }
            next_claim = next_claim.max(self.deliveries.resume_at);
            let is_time_to_claim = next_claim <= now;
            let limit = if is_time_to_claim && !self.is_stopping {
                self.deliveries.claim_limit().min(self.batch.limit)
            } else {
                ClaimLimit::NONE
            };
            if !limit.is_empty() || !self.deliveries.finished.is_empty() {
                if let Some(wait) = self.exchange(store, limit).await? {
                    next_claim = Instant::now() + wait;
                }
                continue;
            }
            self.reconnect_delay = None;
            let mut wake_at = next_sweep;
            if !is_time_to_claim {
                wake_at = wake_at.min(next_claim);
            } else if !self.is_stopping {
                wake_at = wake_at.min(now + ROOM_CHECK_INTERVAL);
            }
            if self.deliveries.held() > 0 || self.status.has_problem() {
                wake_at = wake_at.min(self.next_stall_check);
            }
            tokio::select! {
                () = self.deliveries.collect_next() => {}
                notified = store.notified() => next_claim = notified.map(|()| now)?,
                () = sleep_until(wake_at) => {}
                _ = self.stop.changed(), if !self.is_stopping => {}
            }
        }
        Ok(())
    }

    /// Hands back the messages that have waited too long for a thread, and tries again to record
    /// the outcomes whose rows were locked.
    fn check_stalls(&mut self, now: Instant) {
        self.publish_health(now);
        let deliveries = &mut self.deliveries;
        deliveries.finished.append(&mut deliveries.unrecorded);
        let withdrawn = deliveries.withdraw_waiting(now);
        if withdrawn == 0 {
            return;
        }
        deliveries.collect_finished();
        // With handlers that are merely slow, this happens for as long as there is a backlog, so it
        // is not logged each time.
        if self
            .last_hand_back
            .replace(now)
            .is_none_or(|last| now - last > QUIET_PERIOD)
        {
            let executor = deliveries.executor.name();
            warn(&format!(
                "the outbox relay hands back messages that find no free thread on executor {executor:?}, {withdrawn} so far"
            ));
        }
    }

    fn publish_health(&self, now: Instant) {
        // After a reconnect, keep reporting the error until the new connection has done some work.
        // The failure may be in an exchange and not in connecting.
        if self.is_stopping || self.reconnect_delay.is_some() {
            return;
        }
        let problem = match (
            self.deliveries.blocked(now),
            self.deliveries.locked_out(now),
        ) {
            (0, 0) => None,
            (0, rows) => Some(RelayError::RowsLocked(rows)),
            (handlers, _) => Some(RelayError::HandlersBlocked(handlers)),
        };
        self.status.set_problem(problem);
    }

    /// Claims up to `limit`, starts what it claimed, and records the finished deliveries. Returns
    /// how long to wait before the next claim, if that has changed.
    async fn exchange(
        &mut self,
        store: &mut Store,
        limit: ClaimLimit,
    ) -> Result<Option<Duration>, Error> {
        let (deliveries, began) = (&mut self.deliveries, Instant::now());
        let mut finished = mem::take(&mut deliveries.finished);
        let mut arrived = None;
        let start = |claimed| deliveries.start(claimed, *arrived.get_or_insert_with(Instant::now));
        let exchange = async {
            let exchange = store.exchange(&finished, limit, self.batch.timeout, start);
            let exchange = exchange.await?;
            let skipped = if exchange.recorded_all {
                Vec::new()
            } else {
                store.extract_unrecorded(&mut finished).await?
            };
            Ok((exchange.claimed, skipped))
        };
        let (claimed, skipped) = match exchange.await {
            Ok(answers) => answers,
            Err(error) => {
                self.batch.note_failure(&error);
                self.deliveries.finished.append(&mut finished);
                return Err(error);
            }
        };
        self.batch.note_success(claimed, began.elapsed());
        self.reconnect_delay = None;
        for mut skipped in skipped {
            if skipped.skipped_at.is_none() {
                skipped.skipped_at = Some(began);
                self.next_stall_check = self.next_stall_check.min(began + FIRST_RECORD_RETRY);
            }
            self.deliveries.unrecorded.push(skipped);
        }
        let has_failures = self.report(&finished);
        if limit.is_filled_by(claimed) {
            // An empty limit counts as filled too. After a claim that really was full, more may be
            // due, so claim again at once. After an exchange that only recorded, keep the schedule,
            // unless a delivery failed: the next claim then learns when its retry is due.
            return Ok((!limit.is_empty() || has_failures).then_some(Duration::ZERO));
        }
        store.time_until_claim().await.map(Some)
    }

    /// Counts and logs recorded outcomes. True if any was a failure.
    fn report(&self, recorded: &[Finished]) -> bool {
        let mut has_failures = false;
        for Finished { claim, outcome, .. } in recorded {
            if let Some(error) = outcome.error() {
                let (id, attempt) = (claim.id, claim.attempt);
                tracing::warn!(id, attempt, "an outbox delivery failed: {error}");
                has_failures = true;
            }
        }
        self.status.count(|report| {
            report.claimed = self.deliveries.held();
            for finished in recorded {
                match finished.outcome {
                    Outcome::Handled(Verdict::Delivered) => report.delivered += 1,
                    Outcome::Handled(Verdict::RetryAfter(_)) => report.postponed += 1,
                    Outcome::Handled(Verdict::GiveUp(_)) | Outcome::Failed(_) => report.failed += 1,
                    Outcome::NotStarted => report.handed_back += 1,
                    Outcome::NotFirst => {}
                }
            }
        });
        has_failures
    }
}
