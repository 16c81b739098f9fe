//! Decides where a task goes, in the JDK's order: a new core thread, an idle thread or the queue, a
//! new extra thread, and last the policy.
//!
//! [`Pool::admit`] decides and reserves a place, and [`Pool::dispatch`] later puts the job there.
//! They are separate so that the job is built only for an accepted task, and refused work can be
//! handed back as it came.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use smallbox::SmallBox;

use super::external_run::ExternalRun;
use super::job::Job;
use super::permits::Denied;
use super::rejected::Rejected;
use super::settings::{Capacity, Policy};
use super::worker_loop::FirstJob;
use super::workers::Workers;
use super::{Kind, Pool};
use crate::hooks::{Placement, Reason, Route};
use crate::raw::Dismissal;
use crate::sync::{lock, thread};

/// How long discard-oldest waits for another submitter to push its job, when observers may be
/// delaying that.
const MAX_OBSERVER_WAIT: Duration = Duration::from_millis(100);

/// A place for one task. Dropping this does not give the place back, so it must be dispatched or
/// become a `Room`.
pub(crate) enum Reservation {
    /// The task will go through the queue, or to tokio.
    Permit,
    /// A thread was started for this task, which therefore overtakes the queue.
    NewWorker(Arc<FirstJob>),
}

/// What becomes of a task that was not refused. All but the first come from the policy of a full
/// pool.
pub(crate) enum Admission {
    Reserved(Reservation),
    /// This job was taken from the head of the queue to be discarded. The new task gets its permit.
    Evicting(Job),
    OnCaller(ExternalRun),
    Discarded,
}

impl Pool {
    /// Reserves a place, or applies the policy if the pool is full.
    #[inline]
    pub(crate) fn admit(self: &Arc<Self>) -> Result<Admission, Reason> {
        match self.reserve() {
            Err(Reason::Full) if self.config.policy != Policy::Abort => self.apply_policy(),
            reservation => reservation.map(Admission::Reserved),
        }
    }

    #[inline]
    fn reserve(self: &Arc<Self>) -> Result<Reservation, Reason> {
        self.take_permit_or(|| self.reserve_new_worker())
    }

    /// Takes a permit, or calls `grow` if the task should get a new thread.
    #[inline]
    fn take_permit_or(
        &self,
        grow: impl FnOnce() -> Result<Reservation, Reason>,
    ) -> Result<Reservation, Reason> {
        match self.permits.take() {
            Ok(()) => Ok(Reservation::Permit),
            Err(Denied::Full) => Err(Reason::Full),
            Err(Denied::Closed) => Err(Reason::ShutDown),
            Err(Denied::NeedsThread) => grow(),
        }
    }

    #[cold]
    fn reserve_new_worker(self: &Arc<Self>) -> Result<Reservation, Reason> {
        // Another thread may have changed the size of the pool meanwhile. It cannot change under
        // the lock, so ask for a permit again.
        let mut workers = self.lock_for_new_thread();
        self.take_permit_or(|| {
            let first_job = FirstJob::new(self.route_to_new_thread(&workers));
            match self.spawn_worker(&mut workers, Some(Arc::clone(&first_job))) {
                Ok(()) => Ok(Reservation::NewWorker(first_job)),
                // The system could not start a thread, but an existing worker can take the task.
                Err(_) if workers.threads > 0 && self.permits.take_even_below_core().is_ok() => {
                    Ok(Reservation::Permit)
                }
                Err(error) => Err(Reason::NoThread(error.kind())),
            }
        })
    }

    fn route_to_new_thread(&self, workers: &Workers) -> Route {
        match self.config.kind {
            Kind::ThreadPerTask => Route::OwnThread,
            _ if workers.threads < workers.limits.core => Route::CoreThread,
            _ if workers.threads == 0 => Route::FirstThread,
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
            Ok(Admission::Reserved(Reservation::NewWorker(first_job))) => first_job.route,
            Ok(Admission::Reserved(Reservation::Permit)) => match self.config.kind {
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
        let admission = match self.config.policy {
            Policy::Abort => return Err(Reason::Full),
            Policy::Discard => Admission::Discarded,
            Policy::CallerRuns => {
                // Count the task before checking for a shutdown. Then either this sees the
                // shutdown, or termination sees the count and waits for the task.
                let external_run = ExternalRun::without_permit(self);
                if self.is_shut_down() {
                    return Err(Reason::ShutDown);
                }
                self.counters.ran_on_caller.fetch_add(1, Relaxed);
                Admission::OnCaller(external_run)
            }
            Policy::DiscardOldest => loop {
                if let Some(oldest) = self.queue.pop() {
                    break Admission::Evicting(oldest);
                }
                if let Some(reservation) = self.reserve_unless_full() {
                    return reservation.map(Admission::Reserved);
                }
                // The pool is full but its queue is empty, so others have reserved the places and
                // not pushed their jobs yet. A submitter pushes in a moment, so wait for it. But a
                // room may be held for long, and a submitter may be stuck in an observer, perhaps
                // the one that is making this very call. In those cases, discard the new task.
                let observer_is_slow = !self.hooks.observers.is_empty()
                    && waiting_since.get_or_insert_with(Instant::now).elapsed() > MAX_OBSERVER_WAIT;
                if observer_is_slow || self.counters.rooms.load(Relaxed) > 0 {
                    break Admission::Discarded;
                }
                thread::yield_now();
            },
        };
        self.counters.count_without_place();
        Ok(admission)
    }

    /// Reserves a place without applying the policy. `None` if the pool is full.
    #[inline]
    pub(crate) fn reserve_unless_full(self: &Arc<Self>) -> Option<Result<Reservation, Reason>> {
        match self.reserve() {
            Err(Reason::Full) => None,
            reservation => Some(reservation),
        }
    }

    /// Counts a refusal, and builds its error.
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

    /// Sends a job to where [`admit`](Self::admit) decided that it goes.
    #[inline(always)]
    pub(crate) fn dispatch(self: &Arc<Self>, admission: Admission, job: Job) {
        match admission {
            Admission::Reserved(Reservation::Permit) if matches!(self.config.kind, Kind::Pool) => {
                self.enqueue(job)
            }
            admission => self.dispatch_slow(admission, job),
        }
    }

    fn dispatch_slow(self: &Arc<Self>, admission: Admission, job: Job) {
        match (admission, &self.config.kind) {
            (Admission::Reserved(Reservation::Permit), Kind::Tokio(runtime)) => {
                ExternalRun::on_tokio(self).spawn_blocking(runtime, job);
            }
            (Admission::Reserved(Reservation::Permit), _) => self.enqueue(job),
            (Admission::Reserved(Reservation::NewWorker(first_job)), _) => {
                first_job.send(Some(job))
            }
            (Admission::Evicting(oldest), _) => {
                self.enqueue(job);
                oldest.dismiss(self, Dismissal::Discarded);
            }
            (Admission::OnCaller(external_run), _) => external_run.run(job),
            (Admission::Discarded, _) => job.dismiss(self, Dismissal::Discarded),
        }
    }

    /// The submitter's half of the wake-up protocol in [`super::idle`].
    #[inline]
    fn enqueue(&self, job: Job) {
        self.queue.push(job);
        if self.is_stopping() {
            // `stop` may have emptied the queue just before this push. Every worker may be stuck in
            // a body, so nobody else can be relied on to dismiss this job.
            self.abandon_queue();
        } else if self.idle.needs_waking() {
            self.wake_one();
        }
    }

    #[inline]
    pub(crate) fn return_permit(&self) {
        let granted = self.permits.grant();
        if granted.awaited() {
            self.offer_room();
        }
        if granted.shrinking() {
            // A sleeping worker may have been unable to retire only because this permit's task
            // might have needed it.
            lock(&self.workers).notify_sleepers();
            self.progress.wake_all();
        }
    }

    /// Whether the queue can move only if one of `count` given workers does: the pool has no other
    /// worker, and no `stop` is about to empty the queue.
    pub(crate) fn has_only_workers(&self, count: usize) -> bool {
        count > 0 && lock(&self.workers).threads == count && !self.is_stopping()
    }

    /// Whether further submissions could move the queue of a pool whose workers are all stuck, by
    /// starting a thread or by evicting.
    pub(crate) fn submissions_can_move_queue(&self) -> bool {
        let workers = lock(&self.workers);
        let acts_when_full =
            workers.threads < workers.limits.max || self.config.policy == Policy::DiscardOldest;
        let can_fill = self.config.queue != Capacity::Unbounded;
        !self.is_shut_down()
            && (workers.threads < workers.limits.core || (can_fill && acts_when_full))
    }
}
