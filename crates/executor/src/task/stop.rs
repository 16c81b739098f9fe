//! How a running body learns that somebody wants it to stop.

use std::sync::Arc;

use crate::pool::current;
use crate::sync::coop;

/// Whether the task that calls this was cancelled while running, or passed its
/// [`deadline`](crate::deadline), or its executor was told to
/// [`shutdown_now`](crate::Executor::shutdown_now). False outside a task.
///
/// Nothing interrupts a body. One that runs long should ask now and then, and return early.
pub fn stop_requested() -> bool {
    current::with_task(|pool, task| pool.is_stopping() || task.load().stop_requested())
        .unwrap_or(false)
}

/// Completes once [`stop_requested`] is true. Await it in the submitted future itself: outside a
/// task, which includes anything that the future spawns, it never completes.
pub async fn stop_signal() {
    if current::task_address().is_none() {
        return std::future::pending().await;
    }
    coop::proceed().await;
    let (pool, task) = current::with_task(|pool, task| (Arc::clone(pool), task.address()))
        .expect("`stop_signal` stays in the task that first polled it");
    pool.stop_listeners
        .until(task, |_| stop_requested().then_some(()))
        .await;
}
