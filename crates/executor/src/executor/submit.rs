//! The four ways to submit: a closure or a future, with a handle or without.
//!
//! Each has the same two steps. [`admit`] asks the pool for a place, before the work is touched, so
//! that refused work goes back to the caller as it came. Then the work is made into a job and
//! dispatched to that place.

use std::sync::Arc;

use smallbox::SmallBox;
use smallbox::space::S32;

use super::Executor;
use super::room::Room;
use crate::hooks::{MaybeHooks, NoHooks, Outcome, TaskHooks};
use crate::pool::{Admission, Pool, Rejected};
use crate::sync::coop;
use crate::task::{
    AcceptedFuture, AsyncWork, Delivery, Detached, Payload, Task, WithHandle, Work,
    dispatch_closure, dispatch_future,
};

/// A closure of more bytes than this is moved only in a box. A debug build copies a value at every
/// move, and would overflow the submitter's stack.
const MAX_UNBOXED_CLOSURE: usize = 16 << 10;
/// A future that fits in this space is not boxed. The future that `submit_async` returns always
/// includes this much space, so it is kept small.
type UnboxedFuture = S32;

impl Executor {
    /// Submits a closure and returns its handle.
    ///
    /// The task goes to a new thread while the pool is below its core size; otherwise to an idle
    /// thread or the queue; otherwise to a new thread while the pool is below its maximum;
    /// otherwise the [`Policy`](crate::Policy) decides.
    #[inline]
    pub fn submit<W: Work>(&self, work: W) -> Result<Task<W::Output, W::Error>, Rejected<W>> {
        closure::<WithHandle, W>(&self.pool, work, None)
    }

    /// Submits a closure with no handle. A failure goes to the failure handler.
    #[inline]
    pub fn execute<W: Work<Output = ()>>(&self, work: W) -> Result<(), Rejected<W>> {
        closure::<Detached, W>(&self.pool, work, None)
    }

    /// Submits a future and returns its handle.
    ///
    /// A worker drives it to its end, on the tokio runtime that submitted it if there is one. The
    /// submission waits for nothing, except under caller-runs, where it awaits the future itself.
    /// Dropping the submission then cancels the task.
    ///
    /// The future's timers and sockets need that runtime to keep running. If it is dropped first,
    /// the task ends as [`Abandoned`](crate::TaskError::Abandoned). On a current-thread runtime,
    /// await the handle: [`Task::join`] would stall them.
    pub fn submit_async<W: AsyncWork>(
        &self,
        work: W,
    ) -> impl Future<Output = Result<Task<W::Output, W::Error>, Rejected<W>>> + Send {
        // `Send` is declared, because rustc cannot infer it for callers whose types have lifetimes.
        self.submit_future::<WithHandle, W>(box_if_large(work))
    }

    /// Submits a future with no handle. A failure goes to the failure handler.
    pub fn execute_async<W: AsyncWork<Output = ()>>(
        &self,
        work: W,
    ) -> impl Future<Output = Result<(), Rejected<W>>> + Send {
        self.submit_future::<Detached, W>(box_if_large(work))
    }

    #[expect(
        clippy::manual_async_fn,
        reason = "an `async fn` would store and copy `work` twice"
    )]
    fn submit_future<D: Delivery<W::Output, W::Error>, W: AsyncWork>(
        &self,
        work: SmallBox<W, UnboxedFuture>,
    ) -> impl Future<Output = Result<D::Handle, Rejected<W>>> {
        async move {
            coop::proceed().await;
            let AcceptedFuture { handle, on_caller } = future::<D, W>(&self.pool, work, None)?;
            if let Some(task) = on_caller {
                task.await;
            }
            Ok(handle)
        }
    }
}

/// Finds a place for a task, and tells the observers. The place is `room` if the caller has
/// reserved one, and otherwise the pool decides.
#[inline(always)]
fn admit<H: MaybeHooks>(
    pool: &Arc<Pool>,
    name: Option<&str>,
    room: Option<Room<'_>>,
) -> Result<(Admission, H), Rejected> {
    let mut hooks = H::capture(&pool.hooks);
    let new_thread = room.as_ref().and_then(|room| room.new_thread);
    let decision = match room {
        Some(room) => Ok(room.into_admission()),
        None => pool.admit(),
    };
    if let Some(hooks) = hooks.get() {
        hooks.submitted(&pool.hooks, name, || pool.placement(&decision, new_thread));
    }
    match decision {
        Ok(admission) => Ok((admission, hooks)),
        Err(reason) => {
            let rejected = pool.refuse(reason);
            if let Some(hooks) = hooks.get() {
                hooks.ended(&pool.hooks, name, Outcome::Refused);
            }
            Err(rejected)
        }
    }
}

/// Submits a closure, to `room` if there is one. This only picks the types with which to go on:
/// whether the closure is boxed, and whether it carries hooks.
#[inline]
pub(super) fn closure<D: Delivery<W::Output, W::Error>, W: Work>(
    pool: &Arc<Pool>,
    work: W,
    room: Option<Room<'_>>,
) -> Result<D::Handle, Rejected<W>> {
    if const { size_of::<W>() > MAX_UNBOXED_CLOSURE } {
        large_closure::<D, W>(pool, Box::new(work), room)
    } else if pool.hooks.are_per_task() {
        small_closure::<D, TaskHooks, W>(pool, work, room)
    } else {
        small_closure::<D, NoHooks, W>(pool, work, room)
    }
}

#[inline]
fn small_closure<D: Delivery<W::Output, W::Error>, H: MaybeHooks, W: Work>(
    pool: &Arc<Pool>,
    work: W,
    room: Option<Room<'_>>,
) -> Result<D::Handle, Rejected<W>> {
    let (admission, hooks) = match admit::<H>(pool, work.name(), room) {
        Ok(admitted) => admitted,
        Err(rejected) => return Err(rejected.with_work(SmallBox::new(work))),
    };
    let (label, body) = work.into_parts();
    Ok(dispatch_closure::<D, _, _, _>(
        pool,
        admission,
        Payload { label, body, hooks },
    ))
}

/// Like [`small_closure`], but the closure stays in its box. It always carries `TaskHooks`, even
/// empty ones, because their size hardly matters here.
fn large_closure<D: Delivery<W::Output, W::Error>, W: Work>(
    pool: &Arc<Pool>,
    work: Box<W>,
    room: Option<Room<'_>>,
) -> Result<D::Handle, Rejected<W>> {
    let (admission, hooks) = match admit::<TaskHooks>(pool, work.name(), room) {
        Ok(admitted) => admitted,
        Err(rejected) => return Err(rejected.with_work(SmallBox::from_box(work))),
    };
    let (label, body) = work.into_boxed_parts();
    Ok(dispatch_closure::<D, _, _, _>(
        pool,
        admission,
        Payload { label, body, hooks },
    ))
}

/// Submits a future, to `room` if there is one. This only picks whether it carries hooks.
#[inline]
pub(super) fn future<D: Delivery<W::Output, W::Error>, W: AsyncWork>(
    pool: &Arc<Pool>,
    work: SmallBox<W, UnboxedFuture>,
    room: Option<Room<'_>>,
) -> Result<AcceptedFuture<D::Handle>, Rejected<W>> {
    if pool.hooks.are_per_task() {
        admit_future::<D, TaskHooks, W>(pool, work, room)
    } else {
        admit_future::<D, NoHooks, W>(pool, work, room)
    }
}

#[inline]
fn admit_future<D: Delivery<W::Output, W::Error>, H: MaybeHooks, W: AsyncWork>(
    pool: &Arc<Pool>,
    work: SmallBox<W, UnboxedFuture>,
    room: Option<Room<'_>>,
) -> Result<AcceptedFuture<D::Handle>, Rejected<W>> {
    let (admission, hooks) = match admit::<H>(pool, work.name(), room) {
        Ok(admitted) => admitted,
        Err(rejected) => return Err(rejected.with_work(work.resize())),
    };
    Ok(if const { is_large_future::<W>() } {
        let (label, body) = W::into_boxed_parts(SmallBox::into_box(work));
        dispatch_future::<D, _, _, _>(pool, admission, Payload { label, body, hooks })
    } else {
        dispatch_small_future::<D, W>(pool, admission, hooks, work)
    })
}

/// A function of its own, because a debug build gives its caller stack space for every value in
/// both branches, and this branch holds a `W`.
#[inline]
fn dispatch_small_future<D: Delivery<W::Output, W::Error>, W: AsyncWork>(
    pool: &Arc<Pool>,
    admission: Admission,
    hooks: impl MaybeHooks,
    work: SmallBox<W, UnboxedFuture>,
) -> AcceptedFuture<D::Handle> {
    let (label, body) = W::into_parts(SmallBox::into_inner(work));
    dispatch_future::<D, _, _, _>(pool, admission, Payload { label, body, hooks })
}

const fn is_large_future<W>() -> bool {
    size_of::<W>() > size_of::<UnboxedFuture>()
}

/// `SmallBox::new` alone would do the same, but in a debug build it copies its argument several
/// times.
#[inline]
pub(super) fn box_if_large<W>(work: W) -> SmallBox<W, UnboxedFuture> {
    if const { is_large_future::<W>() } {
        SmallBox::from_box(Box::new(work))
    } else {
        SmallBox::new(work)
    }
}
