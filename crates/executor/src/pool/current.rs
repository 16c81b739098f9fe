//! Thread-locals that say which pool and which task this thread is working for.

use std::cell::Cell;
use std::sync::Arc;

use scoped_tls::scoped_thread_local;

use super::{Pool, PoolId};
use crate::raw::State;

scoped_thread_local!(static POOL: Arc<Pool>);
scoped_thread_local!(static TASK: State);
thread_local!(static WORKER_POOL: Cell<Option<PoolId>> = const { Cell::new(None) });

/// Runs `work` with `pool` as the current pool.
///
/// It also sets a placeholder task that nobody can cancel. A detached task has no state of its own,
/// and uses that one. Without it, a detached task that runs on its caller would see a request to
/// stop that was meant for the caller's task.
pub(crate) fn in_pool<R>(pool: &Arc<Pool>, work: impl FnOnce() -> R) -> R {
    POOL.set(pool, || TASK.set(&State::new(), work))
}

/// Runs `body` with `task` as the current task. With `None`, the placeholder of [`in_pool`] stays.
#[inline]
pub(crate) fn in_task<R>(task: Option<&State>, body: impl FnOnce() -> R) -> R {
    match task {
        Some(task) => TASK.set(task, body),
        None => body(),
    }
}

/// Reads the pool and the state of the task that this thread is running. `None` outside a task.
pub(crate) fn with_task<R>(read: impl FnOnce(&Arc<Pool>, &State) -> R) -> Option<R> {
    POOL.is_set()
        .then(|| POOL.with(|pool| TASK.with(|task| read(pool, task))))
}

/// Identifies the task that this thread is running. `None` outside a task.
#[inline]
pub(crate) fn task_address() -> Option<usize> {
    TASK.is_set().then(|| TASK.with(State::address))
}

/// The pool that counts this thread among its workers. It differs from the current pool while a
/// worker runs another executor's task under the caller-runs policy.
pub(crate) fn worker_pool() -> Option<PoolId> {
    WORKER_POOL.get()
}

/// Whether this thread is one of the pool's workers, or is running one of its tasks.
pub(crate) fn works_for(pool: &Pool) -> bool {
    worker_pool() == Some(pool.id) || with_task(|pool, _| pool.id) == Some(pool.id)
}

pub(super) fn set_worker_pool(pool: Option<PoolId>) {
    WORKER_POOL.set(pool);
}
