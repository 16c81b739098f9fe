//! Ends a task at its deadline.
//!
//! The job and the pool's timer race for the right to end such a task. That right is a [`Stage`],
//! which stays behind a lock until one of them takes it. If the timer takes it while the body runs,
//! the timer resolves the handle, and the job only counts the task once the body is gone.
//!
//! A detached task has a cell too, whose handle is dropped at once. So its timeout reaches the
//! failure handler like any other unread failure.

use std::sync::Arc;
use std::task::Waker;
use std::time::{Duration, Instant};

use futures_util::task::AtomicWaker;

use super::completion::{Completion, StoredFailure};
use super::entry::{Entry, Payload};
use super::error::TimedOut;
use super::handle::Task;
use super::label::{Label, OwnedLabel};
use super::run::{self, Claimed};
use crate::hooks::context::SpanContext;
use crate::hooks::{BoxError, MaybeHooks};
use crate::pool::{ExternalRun, Pool, current};
use crate::raw::cell::{self, CancelHandle, TaskResult, Unclaimed, Writer};
use crate::raw::{Dismissal, Purpose, State};
use crate::sync::panic::contain;
use crate::sync::timer::{Expire, Key};
use crate::sync::{Mutex, block, lock};

/// What a claimed task knows of its deadline. For a task with none this is `()`, which has no size
/// and compiles to nothing.
pub(crate) trait MaybeDeadline<T, E>: Clone + Send + Sync + 'static {
    /// The state word of the task's cell, if the timer may end the task.
    fn state(&self) -> Option<&State>;

    /// Whether the timer has ended the task. If not, it will wake `waker` when it does.
    fn has_expired(&self, waker: &Waker) -> bool;

    /// Takes back the right to end the task, and puts it in `completion`. False if the timer has
    /// taken it.
    fn disarm(&self, completion: &mut Completion<T, E>) -> bool;
}

impl<T, E> MaybeDeadline<T, E> for () {
    #[inline]
    fn state(&self) -> Option<&State> {
        None
    }

    #[inline]
    fn has_expired(&self, _: &Waker) -> bool {
        false
    }

    #[inline]
    fn disarm(&self, _: &mut Completion<T, E>) -> bool {
        true
    }
}

/// A task with a deadline, which its job shares with the timer. `P` is its [`Payload`].
pub(crate) struct Timed<P, T, E> {
    pool: Arc<Pool>,
    limit: Duration,
    /// `None` if the deadline is too far off for the clock to represent.
    key: Option<Key>,
    /// Keeps the state word readable for a body that outlasts its handle. It also tells the
    /// deadlock check that a queued task can end without a worker.
    cell: CancelHandle,
    /// Wakes a running future, so that it is dropped.
    waker: AtomicWaker,
    pending: Mutex<Option<Pending<P, T, E>>>,
}

/// The right to end the task, and what a report of its timeout needs.
struct Pending<P, T, E> {
    stage: Stage<P, T, E>,
    label: OwnedLabel,
    span: Option<SpanContext>,
}

enum Stage<P, T, E> {
    Queued(Unclaimed<P, T, Box<StoredFailure<E>>>),
    Running(Writer<T, Box<StoredFailure<E>>>),
}

impl<P, T, E> Timed<P, T, E> {
    fn leave_timer(&self) {
        if let Some(key) = self.key {
            self.pool.timer.remove(key);
        }
    }
}

impl<L, B, H, T, E> Timed<Payload<L, B, H>, T, E>
where
    L: Label,
    B: Send + 'static,
    H: MaybeHooks,
    T: Send + 'static,
    E: Into<BoxError> + Send + 'static,
{
    /// Starts the clock, and returns the entry that the job will hold with its handle.
    pub(super) fn store(
        pool: &Arc<Pool>,
        mut payload: Payload<L, B, H>,
    ) -> (Arc<Self>, Task<T, E>) {
        let limit = payload.label.time_limit();
        let label = OwnedLabel::of(&payload.label);
        let span = payload
            .hooks
            .get()
            .and_then(|hooks| hooks.span(&pool.hooks));
        let (unclaimed, reader) = cell::new(pool.id.0, payload);
        let cell = reader.cancel_handle().expect("a new cell is open");
        let stage = Stage::Queued(unclaimed);
        let timed = Arc::new(Self {
            pool: Arc::clone(pool),
            limit,
            key: block::deadline_after(limit).map(|at| (at, cell.state().address())),
            cell,
            waker: AtomicWaker::new(),
            pending: Mutex::new(Some(Pending { stage, label, span })),
        });
        if let Some(key) = timed.key
            && pool.timer.add(key, timed.clone()).is_err()
        {
            // With no timer thread, nothing would stop the body, so it must not start. The job
            // still passes through the queue, as a cancelled task's does.
            pool.counters.count_cancelled_in_queue();
            run::dismiss(Arc::clone(&timed), pool, Dismissal::Abandoned);
        }
        (timed, Task(reader))
    }
}

impl<L, B, H, T, E> Expire for Timed<Payload<L, B, H>, T, E>
where
    L: Label,
    B: Send + 'static,
    H: MaybeHooks,
    T: Send + 'static,
    E: Into<BoxError> + Send + 'static,
{
    fn expire(&self) {
        let pool = &self.pool;
        // Once the stage is taken, the job may end at any moment. This keeps the pool from being
        // idle or terminated until the failure handler has returned.
        let _unfinished = ExternalRun::without_permit(pool);
        let Some(Pending { stage, label, span }) = lock(&self.pending).take() else {
            return;
        };
        let timed_out = TimedOut {
            limit: self.limit,
            started: matches!(stage, Stage::Running(_)),
        };
        current::in_pool(pool, || {
            let writer = match stage {
                Stage::Running(writer) => {
                    self.cell.cancel();
                    pool.stop_listeners.wake_topic(self.cell.state().address());
                    contain(|| self.waker.wake());
                    writer
                }
                Stage::Queued(unclaimed) => {
                    let Some((mut payload, writer)) = unclaimed.claim(Purpose::Dismiss) else {
                        return;
                    };
                    pool.counters.count_cancelled_in_queue();
                    contain(|| drop(payload.body));
                    run::record_timeout(pool, label.name(), payload.hooks.get());
                    writer
                }
            };
            let failure = StoredFailure::new(pool, timed_out, &label, span);
            Completion::Handle(writer).complete(TaskResult::Failure(failure));
        });
    }
}

impl<L, B, H, T, E> Entry for Arc<Timed<Payload<L, B, H>, T, E>>
where
    L: Label,
    B: Send + 'static,
    H: MaybeHooks,
    T: Send + 'static,
    E: Into<BoxError> + Send + 'static,
{
    type Label = L;
    type Body = B;
    type Hooks = H;
    type Output = T;
    type Error = E;
    /// `None` if the task was claimed in order to be dismissed.
    type Deadline = Option<Self>;

    fn claim(self, purpose: Purpose) -> Option<(B, Claimed<Self>)> {
        let is_run = matches!(purpose, Purpose::Run);
        // The timer may be late, and an overdue task must not start.
        if is_run && self.key.is_some_and(|(at, _)| at <= Instant::now()) {
            self.expire();
        }
        let mut pending = lock(&self.pending);
        let Some(Pending {
            stage: Stage::Queued(unclaimed),
            label,
            span,
        }) = pending.take()
        else {
            drop(pending);
            self.leave_timer();
            return None;
        };
        let (payload, completion, deadline) = match unclaimed.claim(purpose) {
            Some((payload, writer)) if is_run => {
                let stage = Stage::Running(writer);
                *pending = Some(Pending { stage, label, span });
                drop(pending);
                (payload, Completion::Detached, Some(self))
            }
            claimed => {
                drop(pending);
                self.leave_timer();
                contain(|| drop(span));
                let (payload, writer) = claimed?;
                (payload, Completion::Handle(writer), None)
            }
        };
        let Payload { label, body, hooks } = payload;
        Some((body, Claimed::new(label, hooks, completion, deadline)))
    }
}

impl<P: Send + 'static, T: 'static, E: 'static> MaybeDeadline<T, E>
    for Option<Arc<Timed<P, T, E>>>
{
    fn state(&self) -> Option<&State> {
        Some(self.as_ref()?.cell.state())
    }

    fn has_expired(&self, waker: &Waker) -> bool {
        self.as_ref().is_some_and(|timed| {
            // Register first. Otherwise a timeout just after the check would have nobody to wake.
            timed.waker.register(waker);
            lock(&timed.pending).is_none()
        })
    }

    fn disarm(&self, completion: &mut Completion<T, E>) -> bool {
        let Some(timed) = self else { return true };
        let pending = lock(&timed.pending).take();
        let Some(Pending {
            stage: Stage::Running(writer),
            span,
            ..
        }) = pending
        else {
            return false;
        };
        timed.leave_timer();
        contain(|| drop(span));
        *completion = Completion::Handle(writer);
        true
    }
}
