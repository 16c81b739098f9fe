//! Tasks whose body is a future.
//!
//! A worker blocks on the future until it ends, so a future occupies a thread just as a closure
//! does. On the caller or on a tokio executor, the task is itself a future, which they poll.

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use futures_util::future::BoxFuture;
use scopeguard::{ScopeGuard, guard};
use tokio::runtime::is_rt_shutdown_err;

use super::entry::{Delivery, Entry, Payload};
use super::label::Label;
use super::run;
use super::work::AsyncBody;
use crate::hooks::MaybeHooks;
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
pub(crate) fn dispatch_future<D: Delivery<T, E>, T, E>(
    pool: &Arc<Pool>,
    admission: Admission,
    payload: Payload<impl Label, impl AsyncBody<T, E>, impl MaybeHooks>,
) -> AcceptedFuture<D::Handle> {
    let (entry, handle) = D::store(pool, payload);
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
    let result = task.call(context.pool, || match runtime {
        Some(runtime) => runtime.block_on(body),
        None => Some(block::to_end(body)),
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
        let mut running = guard((external, task), move |(mut external, task)| {
            external.with_context(|context| task.dismiss_started(context, if_dropped));
        });
        // An `Option`, so that the pinned body can be dropped before the task ends.
        let mut body = pin!(Some(body));
        let result = poll_fn(|poll_context| {
            let (external, task) = &mut *running;
            let poll = || {
                body.as_mut()
                    .as_pin_mut()
                    .map_or(Poll::Pending, |body| body.poll(poll_context))
            };
            match current::in_pool(external.pool(), || task.call(external.pool(), poll)) {
                Ok(poll) => poll.map(Ok),
                Err(panic) => Poll::Ready(Err(panic)),
            }
        })
        .await;
        contain(|| body.set(None));
        let (mut external, task) = ScopeGuard::into_inner(running);
        external.with_context(|context| task.finish(result, context));
    }
}
