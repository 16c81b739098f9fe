//! The handle to a submitted task.

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use futures_util::future::FusedFuture;

use crate::block;
use crate::cells::task::{Control, Ending, Reader};
use crate::failure::Fault;
use crate::outlet::dispose;
use crate::pool::Pool;
use crate::spin::Patience;
use crate::task_error::TaskError;

/// The result of a submitted task: `.await` it, or [`join`](Self::join) it from a thread.
///
/// Every handle resolves, also when its task is discarded, cancelled or abandoned. Dropping one
/// cancels nothing; a failure that it would have shown goes to the failure handler.
pub struct Task<T, E = Infallible> {
    reader: Reader<T, Box<Fault<E>>>,
    pool: Arc<Pool>,
}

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

impl<T, E> Task<T, E> {
    #[inline]
    pub(crate) fn new(reader: Reader<T, Box<Fault<E>>>, pool: Arc<Pool>) -> Self {
        Self { reader, pool }
    }

    /// Whether the task is queued, running or ended.
    pub fn state(&self) -> TaskState {
        match self.reader.see() {
            seen if seen.end().is_some() => TaskState::Ended,
            seen if seen.running() => TaskState::Running,
            _ => TaskState::Queued,
        }
    }

    /// Blocks this thread until the task ends. In async code, `.await` the handle instead.
    #[inline]
    pub fn join(mut self) -> Result<T, TaskError<E>> {
        self.try_take()
            .or_else(|| self.block(None))
            .expect("the task's result was already taken by awaiting it")
    }

    /// Like [`join`](Self::join), but gives the handle back if the time runs out first.
    pub fn join_timeout(mut self, timeout: Duration) -> Result<Result<T, TaskError<E>>, Self> {
        self.try_take()
            .or_else(|| self.block(block::deadline_after(timeout)))
            .ok_or(self)
    }

    #[inline]
    fn try_take(&mut self) -> Option<Result<T, TaskError<E>>> {
        Some(match self.reader.try_take()? {
            Ending::Value(value) => Ok(value),
            Ending::Failure(fault) => Err(fault.into_error()),
            Ending::Dismissed(why) => Err(why.into()),
        })
    }

    fn block(&mut self, deadline: Option<Instant>) -> Option<Result<T, TaskError<E>>> {
        let task = std::cell::RefCell::new(self);
        Patience::of_caller(|patience| {
            patience.wait(
                || task.borrow_mut().try_take(),
                || block::until(deadline, &mut **task.borrow_mut()),
            )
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
        Canceller {
            control: self.reader.control(),
            pool: Arc::clone(&self.pool),
        }
    }
}

impl<T, E> Future for Task<T, E> {
    type Output = Result<T, TaskError<E>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        assert!(
            !self.reader.is_spent(),
            "the task's result was already taken by awaiting it"
        );
        if self.reader.see().end().is_none() && self.reader.register(context.waker()) {
            return Poll::Pending;
        }
        self.try_take().map_or(Poll::Pending, Poll::Ready)
    }
}

impl<T, E> FusedFuture for Task<T, E> {
    fn is_terminated(&self) -> bool {
        self.reader.is_spent()
    }
}

impl<T, E> Unpin for Task<T, E> {}

impl<T, E> Drop for Task<T, E> {
    #[inline]
    fn drop(&mut self) {
        dispose(&self.pool, self.reader.leave());
    }
}

impl<T, E> fmt::Debug for Task<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task")
            .field("executor", &self.pool.name)
            .field("state", &self.state())
            .finish()
    }
}

/// Cancels one task from anywhere. Made by [`Task::canceller`].
#[derive(Clone)]
pub struct Canceller {
    control: Control,
    pool: Arc<Pool>,
}

impl Canceller {
    /// Does what [`Task::cancel`] does.
    pub fn cancel(&self) -> Cancellation {
        let before = self.control.cancel(&self.pool);
        if !before.claimed() || before.withdrawn() {
            Cancellation::Stopped
        } else if !before.running() {
            Cancellation::AlreadyEnded
        } else {
            self.pool
                .stop_listeners
                .wake_topic(self.control.state().address());
            Cancellation::StillRunning
        }
    }
}

impl fmt::Debug for Canceller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Canceller")
            .field("executor", &self.pool.name)
            .finish_non_exhaustive()
    }
}
