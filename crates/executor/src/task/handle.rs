//! The handle to a submitted task.

use std::cell::RefCell;
use std::convert::Infallible;
use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::future::FusedFuture;

use super::completion::{StoredFailure, dispose};
use super::deadlock::{self, Deadlock};
use super::error::TaskError;
use crate::pool::{PoolId, note_executor_wait};
use crate::raw::cell::{CancelHandle, Reader, TaskResult};
use crate::sync::spin::{self, AdaptiveSpin};
use crate::sync::{block, coop};

/// The result of a submitted task: `.await` it, or [`join`](Self::join) it from a thread.
///
/// Every handle resolves, also when its task is discarded, cancelled or abandoned. Dropping one
/// cancels nothing; a failure that it would have shown goes to the failure handler.
pub struct Task<T, E = Infallible>(pub(super) Reader<T, Box<StoredFailure<E>>>);

/// How far a task has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TaskState {
    /// Accepted, and not started.
    Queued,
    /// Its body has started.
    Running,
    /// Its result is ready.
    Ended,
}

/// What a request to cancel achieved.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cancellation {
    /// The body will never run. As in the JDK, the task fills its queue slot until a worker
    /// reaches it.
    Stopped,
    /// The body runs on, and can see the request through [`stop_requested`](crate::stop_requested).
    /// The handle yields whatever it returns.
    StillRunning,
    /// The task had ended in some other way.
    AlreadyEnded,
}

const ALREADY_TAKEN: &str = "the task's result was already taken by awaiting it";

impl<T, E> Task<T, E> {
    /// Whether the task is queued, running or ended.
    pub fn state(&self) -> TaskState {
        match self.0.state() {
            Some(state) if state.running() => TaskState::Running,
            Some(state) if !state.ended() => TaskState::Queued,
            _ => TaskState::Ended,
        }
    }

    /// Blocks this thread until the task ends. In async code, `.await` the handle instead.
    ///
    /// A join that keeps its own task from ending returns [`TaskError::Deadlock`] instead of
    /// hanging. The task then goes on as if its handle had been dropped.
    #[inline]
    pub fn join(mut self) -> Result<T, TaskError<E>> {
        if self.has_ended() {
            AdaptiveSpin::of_caller(AdaptiveSpin::count_hit);
        } else if let Some(Err(deadlock)) = self.wait_unless_deadlocked() {
            return Err(TaskError::Deadlock(deadlock));
        }
        self.try_take().expect(ALREADY_TAKEN)
    }

    /// Out of line, so that joining a task that has ended takes only a few instructions.
    #[inline(never)]
    fn wait_unless_deadlocked(&mut self) -> Option<Result<(), Deadlock>> {
        let cancel_handle = |task: &Self| task.0.cancel_handle().expect(ALREADY_TAKEN);
        self.spin_then(Duration::MAX, |task, _| {
            Some(deadlock::join(task, cancel_handle, Self::sleep))
        })
    }

    /// Blocks until the task ends, or gives the handle back if the time runs out first. It never
    /// reports a deadlock.
    pub fn join_timeout(mut self, timeout: Duration) -> Result<Result<T, TaskError<E>>, Self> {
        self.spin_then(timeout, |task, left| task.sleep(left).then_some(Ok(())));
        self.try_take().ok_or(self)
    }

    #[inline]
    fn has_ended(&self) -> bool {
        self.0.state().expect(ALREADY_TAKEN).ended()
    }

    #[inline]
    fn try_take(&mut self) -> Option<Result<T, TaskError<E>>> {
        Some(match self.0.try_take()? {
            TaskResult::Value(value) => Ok(value),
            TaskResult::Failure(failure) => Err(failure.into_error()),
            TaskResult::Dismissed(why) => Err(why.into()),
        })
    }

    /// Ready if the task has ended. Otherwise it registers the waker.
    fn poll_end(&mut self, context: &Context<'_>) -> Poll<()> {
        if !self.has_ended() && self.0.register(context.waker()) {
            Poll::Pending
        } else {
            Poll::Ready(())
        }
    }

    /// Blocks until the task ends. False if the time ran out first.
    fn sleep(&mut self, timeout: Duration) -> bool {
        block::until(
            block::deadline_after(timeout),
            poll_fn(|context| self.poll_end(context)),
        )
        .is_some()
    }

    /// Waits for the task to end: by spinning briefly if that has paid lately, and then with
    /// `sleep`, which is given the time that is left. `None` if the time ran out.
    fn spin_then(
        &mut self,
        timeout: Duration,
        sleep: impl FnOnce(&mut Self, Duration) -> Option<Result<(), Deadlock>>,
    ) -> Option<Result<(), Deadlock>> {
        let task = RefCell::new(self);
        let check = || task.borrow().has_ended().then_some(Ok(()));
        AdaptiveSpin::of_caller(|spin| {
            spin.wait(timeout, check, |left| sleep(&mut task.borrow_mut(), left))
        })
    }
}

impl<T: 'static, E: 'static> Task<T, E> {
    /// Cancels the task if it has not started, and otherwise asks it to stop.
    pub fn cancel(&self) -> Cancellation {
        self.canceller().cancel()
    }

    /// The right to cancel, for use while somebody else awaits the handle.
    pub fn canceller(&self) -> Canceller {
        Canceller(self.0.cancel_handle())
    }
}

impl<T, E> Future for Task<T, E> {
    type Output = Result<T, TaskError<E>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let has_ended = self.has_ended() || spin::ends_at_once(|| self.has_ended());
        // Register the waker before returning `Pending`. Otherwise a task that ends meanwhile has
        // nobody to wake.
        if !has_ended && self.poll_end(context).is_pending() {
            note_executor_wait();
            return Poll::Pending;
        }
        ready!(coop::poll_proceed(context));
        spin::count_awaited();
        self.try_take().map_or(Poll::Pending, Poll::Ready)
    }
}

impl<T, E> FusedFuture for Task<T, E> {
    fn is_terminated(&self) -> bool {
        self.0.state().is_none()
    }
}

impl<T, E> Unpin for Task<T, E> {}

impl<T, E> Drop for Task<T, E> {
    #[inline]
    fn drop(&mut self) {
        dispose(self.0.close());
    }
}

impl<T, E> fmt::Debug for Task<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Task").field(&self.state()).finish()
    }
}

/// Cancels one task from anywhere. Made by [`Task::canceller`].
#[derive(Clone)]
pub struct Canceller(Option<CancelHandle>);

impl Canceller {
    /// Does what [`Task::cancel`] does.
    pub fn cancel(&self) -> Cancellation {
        let Some(task) = &self.0 else {
            return Cancellation::AlreadyEnded;
        };
        // A pool outlives its unfinished tasks, so without one there is nothing left to cancel.
        let before = match PoolId(task.tag()).find() {
            None => task.state().load(),
            Some(pool) => {
                let before = task.cancel();
                if before.running() {
                    pool.stop_listeners.wake_topic(task.state().address());
                }
                before
            }
        };
        if before.running() {
            Cancellation::StillRunning
        } else if !before.claimed() || before.cancelled() {
            Cancellation::Stopped
        } else {
            Cancellation::AlreadyEnded
        }
    }
}

impl fmt::Debug for Canceller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Canceller").finish_non_exhaustive()
    }
}
