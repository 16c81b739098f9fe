//! Tasks whose body is a future.
//!
//! A worker blocks on the future until it ends, so a future occupies a thread just as a closure
//! does. On the caller or on a tokio executor, the task is itself a future, which they poll.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use scopeguard::{ScopeGuard, guard};
use tokio::runtime::is_rt_shutdown_err;

use super::deadline::{MaybeDeadline, Timed};
use super::entry::{Delivery, Entry, Payload};
use super::label::Label;
use super::run;
use super::work::AsyncBody;
use crate::hooks::{BoxError, MaybeHooks};
use crate::pool::{
    Action, Admission, ExternalRun, Job, Kind, Pool, Reservation, RunContext, RuntimeWatch, current,
};
use crate::raw::Dismissal;
use crate::sync::block;
use crate::sync::panic::{Panic, contain};

pub(crate) struct AcceptedFuture<Handle> {
    pub(crate) handle: Handle,
    /// The task itself, if the caller-runs policy has given it to the submitter to await.
    pub(crate) on_caller: Option<BoxFuture<'static, ()>>,
}

/// Sends an admitted future to wherever it will run.
#[inline]
pub(crate) fn dispatch_future<D: Delivery<T, E>, L: Label, T, E>(
    pool: &Arc<Pool>,
    admission: Admission,
    payload: Payload<L, impl AsyncBody<T, E>, impl MaybeHooks>,
) -> AcceptedFuture<D::Handle>
where
    T: Send + 'static,
    E: Into<BoxError> + Send + 'static,
{
    if const { L::HAS_DEADLINE } {
        let (entry, task) = Timed::store(pool, payload);
        dispatch_entry(pool, admission, entry, D::deliver(task))
    } else {
        let (entry, handle) = D::store(pool, payload);
        dispatch_entry(pool, admission, entry, handle)
    }
}

#[inline]
fn dispatch_entry<N: Entry, Handle>(
    pool: &Arc<Pool>,
    admission: Admission,
    entry: N,
    handle: Handle,
) -> AcceptedFuture<Handle>
where
    N::Body: AsyncBody<N::Output, N::Error>,
{
    let mut on_caller: Option<BoxFuture<'static, ()>> = None;
    match (admission, &pool.config.kind) {
        (Admission::OnCaller(external), _) => {
            on_caller = Some(Box::pin(as_future(entry, external, Dismissal::Cancelled)));
        }
        (Admission::Reserved(Reservation::Permit), Kind::Tokio(runtime)) => {
            entry.mark_spawned();
            let external = ExternalRun::on_tokio(pool);
            runtime.spawn(as_future(entry, external, Dismissal::Abandoned));
        }
        (admission, _) => {
            let runtime = pool.runtimes.current();
            let job = Job::new(move |action| match action {
                Action::Run(context) => run_on_worker(entry, runtime.as_deref(), context),
                Action::Dismiss(pool, why) => run::dismiss(entry, pool, why),
            });
            pool.dispatch(admission, job);
        }
    }
    AcceptedFuture { handle, on_caller }
}

/// Blocks until the future ends. `runtime` is the one that submitted it, if any did.
#[inline]
fn run_on_worker<N: Entry>(entry: N, runtime: Option<&RuntimeWatch>, context: &RunContext<'_>)
where
    N::Body: AsyncBody<N::Output, N::Error>,
{
    let runtime_is_dropped = || runtime.is_some_and(RuntimeWatch::runtime_is_dropped);
    if runtime_is_dropped() {
        run::dismiss(entry, context.pool, Dismissal::Abandoned);
        return context.release_place();
    }
    let Some((body, mut task)) = run::start(entry, context) else {
        return;
    };
    let deadline = task.deadline.clone();
    let result = task.call(context.pool, || {
        if const { N::Label::HAS_DEADLINE } {
            let until_deadline = async {
                let mut body = pin!(Some(body));
                poll_fn(|context| poll_body(body.as_mut(), &deadline, context)).await
            };
            block_on(runtime, until_deadline).flatten()
        } else {
            block_on(runtime, body)
        }
    });
    let result = match result {
        Ok(Some(returned)) => Ok(returned),
        // If the runtime is dropped in the middle of a poll, the future's timers panic. That is not
        // a failure of the task.
        Err(panic) if !(is_tokio_shutdown(&panic) && runtime_is_dropped()) => Err(panic),
        Ok(None) | Err(_) => return task.dismiss_started(context, Dismissal::Abandoned),
    };
    task.finish(result, context);
}

/// `None` if the runtime was dropped first.
#[inline]
fn block_on<F: Future>(runtime: Option<&RuntimeWatch>, future: F) -> Option<F::Output> {
    match runtime {
        Some(runtime) => runtime.block_on(future),
        None => Some(block::to_end(future)),
    }
}

/// Polls `body`, or drops it and gives `None` if its deadline has passed. Dropping it here lets its
/// destructors run where its polls do: inside the runtime and the decorators.
#[inline]
fn poll_body<T, E>(
    mut body: Pin<&mut Option<impl AsyncBody<T, E>>>,
    deadline: &impl MaybeDeadline<T, E>,
    context: &mut Context<'_>,
) -> Poll<Option<Result<T, E>>> {
    if deadline.has_expired(context.waker()) {
        body.set(None);
    }
    body.as_pin_mut()
        .map_or(Poll::Ready(None), |body| body.poll(context).map(Some))
}

/// tokio's timers panic with the same text that its sockets return as an error.
fn is_tokio_shutdown(panic: &Panic) -> bool {
    panic
        .message()
        .is_some_and(|message| is_rt_shutdown_err(&io::Error::other(message)))
}

/// Returns a future that runs the task wherever it is polled. If that future is dropped, before its
/// first poll or after, the task is dismissed with `if_dropped`.
fn as_future<N: Entry>(
    entry: N,
    external: ExternalRun,
    if_dropped: Dismissal,
) -> impl Future<Output = ()> + Send + 'static
where
    N::Body: AsyncBody<N::Output, N::Error>,
{
    let unstarted = guard((external, entry), move |(external, entry)| {
        run::dismiss(entry, external.pool(), if_dropped);
    });
    async move {
        let (mut external, entry) = ScopeGuard::into_inner(unstarted);
        let Some((body, task)) = external.with_context(|context| run::start(entry, context)) else {
            return;
        };
        let deadline = task.deadline.clone();
        let mut running = guard((external, task), move |(mut external, task)| {
            external.with_context(|context| task.dismiss_started(context, if_dropped));
        });
        // An `Option`, so that the pinned body can be dropped before the task ends.
        let mut body = pin!(Some(body));
        let result = poll_fn(|poll_context| {
            let (external, task) = &mut *running;
            let poll = || poll_body(body.as_mut(), &deadline, poll_context);
            match current::in_pool(external.pool(), || task.call(external.pool(), poll)) {
                Ok(poll) => poll.map(Ok),
                Err(panic) => Poll::Ready(Err(panic)),
            }
        })
        .await;
        contain(|| body.set(None));
        // With no result the deadline has passed, and the guard ends the task.
        let Some(result) = result.transpose() else {
            return;
        };
        let (mut external, task) = ScopeGuard::into_inner(running);
        external.with_context(|context| task.finish(result, context));
    }
}
