//! A relay's loop: record what has ended, claim what there is room for, and wait for a reason to go again.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::delivery::{Deliveries, Fate};
use super::relay::{RelayReport, Retries};
use super::session::{HEARTBEAT, Session};
use crate::{ConnectOptions, Error};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Keeps a due message that somebody has locked from being asked for in a tight loop.
const SOONEST_LOOK: Duration = Duration::from_millis(10);
/// An executor that has room and yet starts nothing, being short of threads, must not be fed in a loop.
const AFTER_NO_START: Duration = Duration::from_millis(200);

pub(super) struct Pump {
    options: ConnectOptions,
    retries: Retries,
    poll_interval: Duration,
    deliveries: Deliveries,
    /// Closes when the relay is told to stop.
    stop: watch::Receiver<()>,
    is_stopping: bool,
    report: watch::Sender<RelayReport>,
    /// The wait before the next reconnection.
    pause: Duration,
    /// Falls after a failed exchange, which may have been too large to arrive in time.
    batch_limit: usize,
    /// No claim is made before this.
    resume_at: Instant,
}

impl Pump {
    pub(super) fn new(
        options: ConnectOptions,
        retries: Retries,
        poll_interval: Duration,
        deliveries: Deliveries,
        stop: watch::Receiver<()>,
        report: watch::Sender<RelayReport>,
    ) -> Self {
        Self {
            options,
            retries,
            poll_interval,
            deliveries,
            stop,
            is_stopping: false,
            report,
            pause: FIRST_PAUSE,
            batch_limit: usize::MAX,
            resume_at: Instant::now(),
        }
    }

    pub(super) async fn run(mut self, first: Session, mut keys: Vec<i64>) {
        let mut outcome = self.serve(first).await;
        while let Err(error) = outcome {
            tracing::warn!(
                "the outbox relay will reconnect in {:?}: {error}",
                self.pause
            );
            tokio::select! {
                () = sleep(self.pause) => {}
                _ = self.stop.changed(), if !self.is_stopping => {}
            }
            self.pause = LONGEST_PAUSE.min(self.pause * 2);
            if self.is_finished() {
                return;
            }
            outcome = match Session::open(
                &self.options,
                self.retries,
                &self.deliveries.claims(),
                &mut keys,
            )
            .await
            {
                Ok(session) => {
                    self.report.send_modify(|report| report.reconnects += 1);
                    self.serve(session).await
                }
                Err(error) => Err(error),
            };
        }
    }

    fn is_finished(&mut self) -> bool {
        if !self.is_stopping
            && (self.stop.has_changed().is_err() || self.deliveries.executor.is_shut_down())
        {
            self.is_stopping = true;
            self.deliveries.cancel_all();
        }
        self.deliveries.collect_ended();
        self.is_stopping && self.deliveries.held() == 0
    }

    async fn serve(&mut self, mut session: Session) -> Result<(), Error> {
        let (mut next_look, mut next_sweep) = (Instant::now(), Instant::now());
        while !self.is_finished() {
            let now = Instant::now();
            if next_sweep <= now {
                next_sweep = now + self.poll_interval.min(HEARTBEAT);
                if session.sweep().await? {
                    next_look = now;
                }
            }
            next_look = next_look.max(self.resume_at);
            let is_time_to_look = next_look <= now;
            // A message that could not start must not be claimed again in the exchange that returns it.
            let may_claim =
                is_time_to_look && !self.is_stopping && !self.deliveries.has_unstarted();
            let room = if may_claim {
                self.deliveries.room().min(self.batch_limit)
            } else {
                0
            };
            if room > 0 || !self.deliveries.ended.is_empty() {
                if let Some(wait) = self.exchange(&mut session, room).await? {
                    next_look = Instant::now() + wait;
                }
                continue;
            }
            let wake_at = if is_time_to_look {
                next_sweep
            } else {
                next_sweep.min(next_look)
            };
            tokio::select! {
                () = self.deliveries.collect_next() => {}
                notified = session.notified() => next_look = notified.map(|()| now)?,
                () = sleep_until(wake_at) => {}
                _ = self.stop.changed(), if !self.is_stopping => {}
            }
        }
        Ok(())
    }

    /// Returns how long to wait before the next look, if that has changed.
    async fn exchange(
        &mut self,
        session: &mut Session,
        room: usize,
    ) -> Result<Option<Duration>, Error> {
        let claim = session.settle_and_claim(&self.deliveries.ended, room).await;
        let messages = claim
            .inspect_err(|_| self.batch_limit = self.batch_limit.min(room).div_ceil(4).max(1))?;
        self.batch_limit = self.batch_limit.saturating_mul(2);
        self.pause = FIRST_PAUSE;
        let (mut delivered, mut failed) = (0, 0);
        for ((id, attempt), fate) in self.deliveries.ended.drain(..) {
            match fate {
                Fate::Delivered => delivered += 1,
                Fate::Failed(error) => {
                    tracing::warn!(id, attempt, "an outbox delivery failed: {error}");
                    failed += 1;
                }
                Fate::Unstarted => self.resume_at = Instant::now() + AFTER_NO_START,
            }
        }
        let claimed = messages.len();
        messages
            .into_iter()
            .for_each(|message| self.deliveries.start(message));
        self.report.send_modify(|report| {
            report.delivered += delivered;
            report.failed += failed;
            report.claimed = self.deliveries.held();
        });
        if claimed == room {
            // More may be due, and a failure has set a time that this relay must keep.
            return Ok((room > 0 || failed > 0).then_some(Duration::ZERO));
        }
        let until_due = session.time_until_due().await?;
        Ok(Some(until_due.map_or(self.poll_interval, |wait| {
            wait.max(SOONEST_LOOK).min(self.poll_interval)
        })))
    }
}
