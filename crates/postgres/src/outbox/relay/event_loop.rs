//! A relay's loop: record what has ended, claim what there is room for, and wait for a reason to go again.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::batch::{BatchLimit, Room};
use super::deliveries::{Deliveries, Ended, Outcome};
use super::session::Session;
use super::settings::Settings;
use super::status::{Publisher, warn};
use crate::{Error, RelayError};

const FIRST_RECONNECT_DELAY: Duration = Duration::from_millis(20);
const LONGEST_RECONNECT_DELAY: Duration = Duration::from_secs(2);
/// Keeps a due message that somebody has locked from being asked for in a tight loop.
const SOONEST_LOOK: Duration = Duration::from_millis(10);
/// A sweep also proves the connection alive, so it comes this often whatever the poll interval.
const LONGEST_SWEEP_INTERVAL: Duration = Duration::from_secs(10);
/// How often a relay that holds messages looks for those that are stuck.
const REVIEW_INTERVAL: Duration = Duration::from_millis(250);
/// Handing messages back is logged again only after it has not happened for this long.
const QUIET_PERIOD: Duration = Duration::from_secs(60);

pub(super) struct EventLoop {
    settings: Arc<Settings>,
    deliveries: Deliveries,
    /// Closes when the relay is told to stop.
    stop: watch::Receiver<()>,
    is_stopping: bool,
    status: Publisher,
    /// The wait before the next try to reconnect. `None` while the database works.
    reconnect_delay: Option<Duration>,
    batch: BatchLimit,
    last_hand_back: Option<Instant>,
}

impl EventLoop {
    pub(super) fn new(
        settings: Arc<Settings>,
        deliveries: Deliveries,
        stop: watch::Receiver<()>,
        status: Publisher,
    ) -> Self {
        Self {
            settings,
            deliveries,
            stop,
            is_stopping: false,
            status,
            reconnect_delay: None,
            batch: BatchLimit::new(),
            last_hand_back: None,
        }
    }

    pub(super) async fn run(mut self, mut session: Session) {
        while let Err(error) = self.serve(&mut session).await {
            match self.reconnect(session, error).await {
                Some(next) => session = next,
                None => return,
            }
        }
    }

    /// `None` if the relay finished stopping first.
    async fn reconnect(&mut self, failed: Session, mut error: Error) -> Option<Session> {
        // If only the other connection failed, the lock keeps the claims safe during the first try.
        let mut keys = vec![failed.lock.key];
        let mut lock = Some(failed.into_lock());
        loop {
            self.status.set_problem(Some(error.into()));
            let delay = self.reconnect_delay.unwrap_or(FIRST_RECONNECT_DELAY);
            self.reconnect_delay = Some(LONGEST_RECONNECT_DELAY.min(delay * 2));
            tokio::select! {
                () = sleep(delay) => {}
                _ = self.stop.changed(), if !self.is_stopping => {}
            }
            if self.is_finished() {
                return None;
            }
            let (settings, held) = (&self.settings, self.deliveries.claims());
            let reopen = async {
                let session = Session::open(settings).await?;
                let adopted = session.adopt(&keys, &held).await;
                // An adoption whose answer is lost may have moved the claims all the same.
                keys.push(session.lock.key);
                adopted.map(|()| session)
            };
            match reopen.await {
                Ok(session) => {
                    self.status.count(|report| report.reconnects += 1);
                    return Some(session);
                }
                Err(next) => error = next,
            }
            drop(lock.take());
        }
    }

    fn is_finished(&mut self) -> bool {
        if !self.is_stopping {
            let is_told = self.stop.has_changed().is_err();
            let executor = &self.deliveries.executor;
            if is_told || executor.is_shut_down() {
                let cause = RelayError::ExecutorShutDown(executor.name().into());
                self.status.set_problem((!is_told).then_some(cause));
                self.is_stopping = true;
                self.deliveries.cancel_all();
            }
        }
        self.deliveries.collect_ended();
        self.is_stopping && self.deliveries.held() == 0
    }

    async fn serve(&mut self, session: &mut Session) -> Result<(), Error> {
        let [mut next_look, mut next_sweep, mut next_review] = [Instant::now(); 3];
        while !self.is_finished() {
            let now = Instant::now();
            if next_sweep <= now {
                next_sweep = now + self.settings.poll_interval.min(LONGEST_SWEEP_INTERVAL);
                if session.sweep().await? {
                    next_look = now;
                }
            }
            if next_review <= now {
                next_review = now + self.settings.prefetch_timeout.min(REVIEW_INTERVAL);
                self.review(now);
            }
            next_look = next_look.max(self.deliveries.resume_at);
            let is_time_to_look = next_look <= now;
            let room = if is_time_to_look && !self.is_stopping {
                self.deliveries.room().min(self.batch.room)
            } else {
                Room::NONE
            };
            if !room.is_empty() || !self.deliveries.ended.is_empty() {
                if let Some(wait) = self.exchange(session, room).await? {
                    next_look = Instant::now() + wait;
                }
                continue;
            }
            self.reconnect_delay = None;
            let mut wake_at = next_sweep;
            if !is_time_to_look {
                wake_at = wake_at.min(next_look);
            }
            if self.deliveries.held() > 0 || self.status.has_problem() {
                wake_at = wake_at.min(next_review);
            }
            tokio::select! {
                () = self.deliveries.collect_next() => {}
                notified = session.notified() => next_look = notified.map(|()| now)?,
                () = sleep_until(wake_at) => {}
                _ = self.stop.changed(), if !self.is_stopping => {}
            }
        }
        Ok(())
    }

    /// Gives back the messages that wait in vain, and tries again to record the locked ones.
    fn review(&mut self, now: Instant) {
        self.publish_health(now);
        let deliveries = &mut self.deliveries;
        deliveries.ended.append(&mut deliveries.unrecorded);
        let withdrawn = deliveries.withdraw_waiting(now);
        if withdrawn == 0 {
            return;
        }
        deliveries.collect_ended();
        // With handlers that are slow but sound, this goes on for as long as there is a backlog.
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
        // A new connection proves little, as it may be the next exchange that fails.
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

    /// Returns how long to wait before the next look, if that has changed.
    async fn exchange(
        &mut self,
        session: &mut Session,
        room: Room,
    ) -> Result<Option<Duration>, Error> {
        let (deliveries, began) = (&mut self.deliveries, Instant::now());
        let exchange = session.record_and_claim(&deliveries.ended, room, self.batch.deadline);
        let exchange = exchange
            .await
            .inspect_err(|error| self.batch.note_failure(error))?;
        self.batch.note_success(&exchange.claimed, began.elapsed());
        self.reconnect_delay = None;
        if !exchange.recorded_all {
            for mut skipped in session.extract_unrecorded(&mut deliveries.ended).await? {
                skipped.skipped_at.get_or_insert(began);
                deliveries.unrecorded.push(skipped);
            }
        }

        let (mut delivered, mut failed, mut handed_back) = (0, 0, 0);
        for Ended { claim, outcome, .. } in deliveries.ended.drain(..) {
            match outcome {
                Outcome::Delivered => delivered += 1,
                Outcome::Failed(error) => {
                    let (id, attempt) = (claim.id, claim.attempt);
                    tracing::warn!(id, attempt, "an outbox delivery failed: {error}");
                    failed += 1;
                }
                Outcome::NotStarted => handed_back += 1,
            }
        }
        let (is_full, now) = (room.is_filled_by(&exchange.claimed), Instant::now());
        for message in exchange.claimed {
            deliveries.start(message, now);
        }
        self.status.count(|report| {
            report.delivered += delivered;
            report.failed += failed;
            report.handed_back += handed_back;
            report.claimed = deliveries.held();
        });
        if is_full {
            // More may be due, and a failure has set a time that this relay must keep.
            return Ok((!room.is_empty() || failed > 0).then_some(Duration::ZERO));
        }
        let (until_due, poll_interval) =
            (session.time_until_due().await?, self.settings.poll_interval);
        Ok(Some(until_due.map_or(poll_interval, |wait| {
            wait.max(SOONEST_LOOK).min(poll_interval)
        })))
    }
}
