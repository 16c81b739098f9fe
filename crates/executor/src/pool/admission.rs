//! The JDK's order of admission: core thread, queue, extra thread, policy.
//!
//! A place is reserved before the job is built, so a refused closure can be handed back as it came.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use smallbox::SmallBox;

use super::crew::Crew;
use super::permits::Denied;
use super::worker::FirstJob;
use super::{Kind, Pool};
use crate::cells::job::Job;
use crate::events::{Placement, Route};
use crate::guest::Guest;
use crate::rejected::{Reason, Rejected};
use crate::run::Place;
use crate::settings::{Capacity, Policy};
use crate::sync::{lock, thread};
use crate::task_error::Dismissal;

/// How long discard-oldest waits for a slot that is held up by an observer of its submission.
const MAX_OBSERVER_WAIT: Duration = Duration::from_millis(100);

/// A reserved place. It must be filled, or become a `Room`.
pub(crate) enum Ticket {
    Permit,
    /// A thread started for this task, which thereby overtakes the queue.
    NewWorker(Arc<FirstJob>),
}

pub(crate) enum Admission {
    Granted(Ticket),
    /// The newcomer inherits the permit of this job, taken from the head of the queue.
    Evicting(Job),
    OnCaller(Guest),
    Discarded,
}

impl Pool {
    #[inline]
    pub(crate) fn admit(self: &Arc<Self>) -> Result<Admission, Reason> {
        match self.ticket() {
            Err(Reason::Full) if self.blueprint.policy != Policy::Abort => self.apply_policy(),
            ticket => ticket.map(Admission::Granted),
        }
    }

    #[inline]
    fn ticket(self: &Arc<Self>) -> Result<Ticket, Reason> {
        self.ticket_or(|| self.ticket_with_new_thread())
    }

    #[inline]
    fn ticket_or(&self, grow: impl FnOnce() -> Result<Ticket, Reason>) -> Result<Ticket, Reason> {
        match self.permits.take() {
            Ok(()) => Ok(Ticket::Permit),
            Err(Denied::Full) => Err(Reason::Full),
            Err(Denied::Closed) => Err(Reason::ShutDown),
            Err(Denied::NeedsThread) => grow(),
        }
    }

    #[cold]
    fn ticket_with_new_thread(self: &Arc<Self>) -> Result<Ticket, Reason> {
        // The flags hold still under the lock, so ask again.
        let mut crew = self.lock_for_new_thread();
        self.ticket_or(|| {
            let first_job = FirstJob::new(self.route_to_new_thread(&crew));
            match self.hire(&mut crew, Some(Arc::clone(&first_job))) {
                Ok(()) => Ok(Ticket::NewWorker(first_job)),
                Err(_) if crew.threads > 0 && self.permits.take_even_below_core().is_ok() => {
                    Ok(Ticket::Permit)
                }
                Err(error) => Err(Reason::NoThread(error.kind())),
            }
        })
    }

    fn route_to_new_thread(&self, crew: &Crew) -> Route {
        match self.blueprint.kind {
            Kind::ThreadPerTask => Route::OwnThread,
            _ if crew.threads < crew.limits.core => Route::CoreThread,
            _ if crew.threads == 0 => Route::FirstThread,
            _ => Route::ExtraThread,
        }
    }

    /// Describes a decision to observers. `new_thread` is the route of a thread that was started
    /// earlier, for the task's `Room`.
    pub(crate) fn placement(
        &self,
        decision: &Result<Admission, Reason>,
        new_thread: Option<Route>,
    ) -> Placement {
        let threads = self.threads.load(Relaxed);
        let (busy, queue_len) = self.occupancy(threads);
        let route = match decision {
            Ok(Admission::Granted(Ticket::NewWorker(first_job))) => first_job.route,
            Ok(Admission::Granted(Ticket::Permit)) => match self.blueprint.kind {
                Kind::Tokio(_) => Route::Tokio,
                // An unused room fills a place, but keeps no thread busy.
                _ if queue_len as u64 > self.counters.rooms.load(Relaxed) => Route::Queue,
                _ => new_thread.unwrap_or(Route::IdleThread),
            },
            Ok(Admission::Evicting(_)) => Route::EvictingOldest,
            Ok(Admission::OnCaller(_)) => Route::Caller,
            Ok(Admission::Discarded) => Route::Discarded,
            Err(reason) => Route::Refused(*reason),
        };
        Placement {
            route,
            threads,
            busy,
            queue_len,
        }
    }

    fn apply_policy(self: &Arc<Self>) -> Result<Admission, Reason> {
        let mut waiting_since = None;
        let admission = match self.blueprint.policy {
            Policy::Abort => return Err(Reason::Full),
            Policy::Discard => Admission::Discarded,
            Policy::CallerRuns => {
                // Either this sees a shutdown, or termination waits for the guest.
                let guest = Guest::enter(self, Place::Nothing);
                if self.is_shut_down() {
                    return Err(Reason::ShutDown);
                }
                self.counters.ran_on_caller.fetch_add(1, Relaxed);
                Admission::OnCaller(guest)
            }
            Policy::DiscardOldest => loop {
                if let Some(oldest) = self.queue.pop() {
                    break Admission::Evicting(oldest);
                }
                if let Some(ticket) = self.ticket_unless_full() {
                    return ticket.map(Admission::Granted);
                }
                // Full, with nothing queued: the slots are reserved. A submitter fills its own in
                // a moment, but a room may be held for long, and an observer may be this very caller.
                let observer_is_slow = !self.hooks.observers.is_empty()
                    && waiting_since.get_or_insert_with(Instant::now).elapsed() > MAX_OBSERVER_WAIT;
                if observer_is_slow || self.counters.rooms.load(Relaxed) > 0 {
                    break Admission::Discarded;
                }
                thread::yield_now();
            },
        };
        self.counters.count_bypass();
        Ok(admission)
    }

    #[inline]
    pub(crate) fn ticket_unless_full(self: &Arc<Self>) -> Option<Result<Ticket, Reason>> {
        match self.ticket() {
            Err(Reason::Full) => None,
            ticket => Some(ticket),
        }
    }

    #[inline]
    pub(crate) fn refuse(&self, reason: Reason) -> Rejected {
        self.counters.refused.fetch_add(1, Relaxed);
        let threads = self.threads.load(Relaxed);
        let (busy, queue_len) = self.occupancy(threads);
        Rejected {
            executor: Arc::clone(&self.name),
            reason,
            threads,
            busy,
            queue_len,
            work: SmallBox::new(()).into(),
        }
    }

    #[inline(always)]
    pub(crate) fn place(self: &Arc<Self>, admission: Admission, job: Job) {
        match (admission, &self.blueprint.kind) {
            (Admission::Granted(Ticket::Permit), Kind::Pool) => self.enqueue(job),
            (admission, _) => self.place_otherwise(admission, job),
        }
    }

    fn place_otherwise(self: &Arc<Self>, admission: Admission, job: Job) {
        match (admission, &self.blueprint.kind) {
            (Admission::Granted(Ticket::Permit), Kind::Tokio(runtime)) => {
                Guest::enter(self, Place::Permit).run_on(runtime, job);
            }
            (Admission::Granted(Ticket::Permit), _) => self.enqueue(job),
            (Admission::Granted(Ticket::NewWorker(first_job)), _) => first_job.deliver(Some(job)),
            (Admission::Evicting(oldest), _) => {
                self.enqueue(job);
                oldest.dismiss(self, Dismissal::Discarded);
            }
            (Admission::OnCaller(guest), _) => guest.run(job),
            (Admission::Discarded, _) => job.dismiss(self, Dismissal::Discarded),
        }
    }

    #[inline]
    fn enqueue(&self, job: Job) {
        self.queue.push(job);
        if self.is_stopping() {
            // The stop may have emptied the queue before this push, and every worker may be stuck.
            self.abandon_queue();
        } else if self.idle.needs_waking() {
            self.wake_one();
        }
    }

    #[inline]
    pub(crate) fn give_back_permit(&self) {
        let granted = self.permits.grant();
        if granted.awaited() {
            self.offer_room();
        }
        if granted.shrinking() {
            // A sleeper may have stayed only because this permit's task needed a thread.
            lock(&self.crew).rouse_sleepers();
            self.progress.wake_all();
        }
    }

    /// Whether only these of its workers could start a queued task: it has no others, and no stop
    /// is about to empty the queue.
    pub(crate) fn has_only(&self, workers: usize) -> bool {
        workers > 0 && lock(&self.crew).threads == workers && !self.is_stopping()
    }

    /// Whether further submissions could move the queue of a pool whose workers are all stuck, by
    /// starting a thread or by evicting.
    pub(crate) fn submissions_can_move_queue(&self) -> bool {
        let crew = lock(&self.crew);
        let acts_when_full =
            crew.threads < crew.limits.max || self.blueprint.policy == Policy::DiscardOldest;
        let can_fill = self.blueprint.queue != Capacity::Unbounded;
        !self.is_shut_down() && (crew.threads < crew.limits.core || (can_fill && acts_when_full))
    }
}
