//! How a running body learns that somebody wants it to stop.

use std::sync::Arc;

use scoped_tls::scoped_thread_local;

use crate::cells::state::State;
use crate::coop;
use crate::pool::{Pool, PoolId};

scoped_thread_local!(static POOL: Arc<Pool>);
scoped_thread_local!(static TASK: State);

/// Marks this thread as working for `pool`. It hides the flag of a task that called us.
pub(crate) fn in_pool<R>(pool: &Arc<Pool>, work: impl FnOnce() -> R) -> R {
    POOL.set(pool, || TASK.set(&State::new(), work))
}

/// Shows the body its own flag. A task with no handle has none.
#[inline]
pub(crate) fn in_task<R>(task: Option<&State>, body: impl FnOnce() -> R) -> R {
    match task {
        Some(task) => TASK.set(task, body),
        None => body(),
    }
}

/// The pool and the address of the task that this thread is running.
pub(crate) fn current_task() -> Option<(PoolId, usize)> {
    POOL.is_set()
        .then(|| (POOL.with(|pool| pool.id), TASK.with(State::address)))
}

/// Whether the task that calls this was cancelled while running, or its executor was told to
/// [`shutdown_now`](crate::Executor::shutdown_now). False outside a task.
///
/// Nothing interrupts a body. One that runs long should ask now and then, and return early.
pub fn stop_requested() -> bool {
    POOL.is_set()
        && (POOL.with(|pool| pool.is_stopping()) || TASK.with(|task| task.see().stop_requested()))
}

/// Completes once [`stop_requested`] is true. Await it in the submitted future itself: outside a
/// task, which includes anything that the future spawns, it never completes.
pub async fn stop_signal() {
    if !POOL.is_set() {
        return std::future::pending().await;
    }
    coop::proceed().await;
    let (pool, task) = (POOL.with(Arc::clone), TASK.with(State::address));
    pool.stop_listeners
        .until(task, |_| stop_requested().then_some(()))
        .await;
}
