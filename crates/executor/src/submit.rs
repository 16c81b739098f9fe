//! The four ways to submit: a closure or a future, with a handle or without.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use smallbox::SmallBox;
use smallbox::space::S32;

use crate::coop;
use crate::events::{Outcome, Route};
use crate::executor::Executor;
use crate::future_job;
use crate::guest::Guest;
use crate::label::Label;
use crate::outlet::{Delivery, Detached, Entry, WithHandle};
use crate::pool::{Admission, Kind, Pool, Ticket};
use crate::rejected::{Reason, Rejected};
use crate::run::{self, Packet, Place};
use crate::task::Task;
use crate::task_error::Dismissal;
use crate::trace::{Trace, Traced};
use crate::work::{AsyncBody, AsyncWork, Work};

/// In bytes.
const MAX_UNBOXED_CLOSURE: usize = 16 << 10;
/// The space for a future that needs no box of its own. Every submission's own future is this large.
type UnboxedFuture = S32;

impl Executor {
    /// Submits a closure and returns its handle.
    ///
    /// The task goes to a new thread while the pool is below its core size; otherwise to an idle
    /// thread or the queue; otherwise to a new thread while the pool is below its maximum;
    /// otherwise the [`Policy`](crate::Policy) decides.
    #[inline]
    pub fn submit<W: Work>(&self, work: W) -> Result<Task<W::Output, W::Error>, Rejected<W>> {
        closure::<WithHandle, W>(&self.pool, work, ByPolicy)
    }

    /// Submits a closure with no handle. A failure goes to the failure handler.
    #[inline]
    pub fn execute<W: Work<Output = ()>>(&self, work: W) -> Result<(), Rejected<W>> {
        closure::<Detached, W>(&self.pool, work, ByPolicy)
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

    async fn submit_future<D: Delivery<W::Output, W::Error>, W: AsyncWork>(
        &self,
        work: SmallBox<W, UnboxedFuture>,
    ) -> Result<D::Handle, Rejected<W>> {
        coop::proceed().await;
        let Accepted { handle, on_caller } = future::<D, W>(&self.pool, work, ByPolicy)?;
        if let Some(task) = on_caller {
            task.await;
        }
        Ok(handle)
    }
}

/// Decides where a task goes: by the policy, or by a place reserved earlier.
pub(crate) trait Admit {
    fn admit(self, pool: &Arc<Pool>) -> Result<Admission, Reason>;

    /// The route of a thread that was started when the place was reserved.
    #[inline]
    fn new_thread(&self) -> Option<Route> {
        None
    }
}

struct ByPolicy;

impl Admit for ByPolicy {
    #[inline]
    fn admit(self, pool: &Arc<Pool>) -> Result<Admission, Reason> {
        pool.admit()
    }
}

#[inline(always)]
fn offer<X: Trace>(
    pool: &Arc<Pool>,
    name: Option<&str>,
    admit: impl Admit,
) -> Result<(X, Admission), Rejected> {
    let trace = X::capture(pool);
    let new_thread = admit.new_thread();
    let decision = admit.admit(pool);
    trace.submitted(pool, name, || pool.placement(&decision, new_thread));
    match decision {
        Ok(admission) => Ok((trace, admission)),
        Err(reason) => {
            let rejected = pool.refuse(reason);
            trace.ended(pool, name, Outcome::Refused);
            Err(rejected)
        }
    }
}

#[inline]
pub(crate) fn closure<D, W>(
    pool: &Arc<Pool>,
    work: W,
    admit: impl Admit,
) -> Result<D::Handle, Rejected<W>>
where
    D: Delivery<W::Output, W::Error>,
    W: Work,
{
    if size_of::<W>() > MAX_UNBOXED_CLOSURE {
        large_closure::<D, W>(pool, Box::new(work), admit)
    } else if pool.hooks.need_trace() {
        closure_with::<Traced, D, W>(pool, work, admit)
    } else {
        closure_with::<(), D, W>(pool, work, admit)
    }
}

#[inline]
fn closure_with<X, D, W>(
    pool: &Arc<Pool>,
    work: W,
    admit: impl Admit,
) -> Result<D::Handle, Rejected<W>>
where
    X: Trace,
    D: Delivery<W::Output, W::Error>,
    W: Work,
{
    let (trace, admission) = match offer::<X>(pool, work.name(), admit) {
        Ok(offered) => offered,
        Err(rejected) => return Err(rejected.holding(SmallBox::new(work))),
    };
    let (label, body) = work.into_parts();
    let (entry, handle) = D::pair(pool, Packet { label, body, trace });
    pool.place(admission, run::job(entry));
    Ok(handle)
}

/// Moves the closure only in a box, because a debug build copies it at every move.
fn large_closure<D, W>(
    pool: &Arc<Pool>,
    work: Box<W>,
    admit: impl Admit,
) -> Result<D::Handle, Rejected<W>>
where
    D: Delivery<W::Output, W::Error>,
    W: Work,
{
    let (trace, admission) = match offer::<Traced>(pool, work.name(), admit) {
        Ok(offered) => offered,
        Err(rejected) => return Err(rejected.holding(SmallBox::from_box(work))),
    };
    let (label, body) = work.into_boxed_parts();
    let (entry, handle) = D::pair(pool, Packet { label, body, trace });
    pool.place(admission, run::job(entry));
    Ok(handle)
}

const fn is_large<W>() -> bool {
    size_of::<W>() > size_of::<UnboxedFuture>()
}

/// `SmallBox::new` alone would do the same, but in a debug build it copies its argument several times.
#[inline]
pub(crate) fn box_if_large<W>(work: W) -> SmallBox<W, UnboxedFuture> {
    if const { is_large::<W>() } {
        SmallBox::from_box(Box::new(work))
    } else {
        SmallBox::new(work)
    }
}

/// An accepted future.
pub(crate) struct Accepted<H> {
    pub(crate) handle: H,
    /// The task itself, if its caller is to run it.
    on_caller: Option<BoxFuture<'static, ()>>,
}

pub(crate) fn future<D, W>(
    pool: &Arc<Pool>,
    work: SmallBox<W, UnboxedFuture>,
    admit: impl Admit,
) -> Result<Accepted<D::Handle>, Rejected<W>>
where
    D: Delivery<W::Output, W::Error>,
    W: AsyncWork,
{
    if const { is_large::<W>() } {
        let into_parts = |work| W::into_boxed_parts(SmallBox::into_box(work));
        future_in_parts::<D, W, _, _>(pool, work, admit, into_parts)
    } else {
        let into_parts = |work| W::into_parts(SmallBox::into_inner(work));
        future_in_parts::<D, W, _, _>(pool, work, admit, into_parts)
    }
}

fn future_in_parts<
    D: Delivery<W::Output, W::Error>,
    W: AsyncWork,
    L: Label,
    B: AsyncBody<W::Output, W::Error>,
>(
    pool: &Arc<Pool>,
    work: SmallBox<W, UnboxedFuture>,
    admit: impl Admit,
    into_parts: impl FnOnce(SmallBox<W, UnboxedFuture>) -> (L, B),
) -> Result<Accepted<D::Handle>, Rejected<W>> {
    if pool.hooks.need_trace() {
        future_with::<Traced, D, W, L, B>(pool, work, admit, into_parts)
    } else {
        future_with::<(), D, W, L, B>(pool, work, admit, into_parts)
    }
}

fn future_with<X, D, W, L, B>(
    pool: &Arc<Pool>,
    work: SmallBox<W, UnboxedFuture>,
    admit: impl Admit,
    into_parts: impl FnOnce(SmallBox<W, UnboxedFuture>) -> (L, B),
) -> Result<Accepted<D::Handle>, Rejected<W>>
where
    X: Trace,
    D: Delivery<W::Output, W::Error>,
    W: AsyncWork,
    L: Label,
    B: AsyncBody<W::Output, W::Error>,
{
    let (trace, admission) = match offer::<X>(pool, work.name(), admit) {
        Ok(offered) => offered,
        Err(rejected) => return Err(rejected.holding(work.resize())),
    };
    let (label, body) = into_parts(work);
    let (entry, handle) = D::pair(pool, Packet { label, body, trace });
    let mut on_caller: Option<BoxFuture<'static, ()>> = None;
    match (admission, &pool.blueprint.kind) {
        (Admission::OnCaller(guest), _) => {
            on_caller = Some(Box::pin(guest.drive(entry, Dismissal::Cancelled)));
        }
        (Admission::Granted(Ticket::Permit), Kind::Tokio(runtime)) => {
            entry.mark_spawned();
            runtime.spawn(Guest::enter(pool, Place::Permit).drive(entry, Dismissal::Abandoned));
        }
        (admission, _) => pool.place(admission, future_job::job(entry, pool.runtimes.current())),
    }
    Ok(Accepted { handle, on_caller })
}
