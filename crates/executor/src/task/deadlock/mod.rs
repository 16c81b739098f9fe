//! Ends an untimed join that keeps its own task from ending.
//!
//! A join can do that only if it blocks a thread that the task needs: a pool's worker
//! ([`workers`]), or the only thread of a tokio runtime ([`runtime`]). A join on such a thread
//! wakes now and then to look for a deadlock. So the joins that wait pay for the detection, and
//! submissions and workers pay nothing.

mod runtime;
mod workers;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;

use crate::pool::{PoolId, current};
use crate::raw::cell::CancelHandle;

/// How long a join waits before its first check, so that short joins skip all the bookkeeping. The
/// pause then doubles, up to `MAX_PAUSE`.
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const MAX_PAUSE: Duration = Duration::from_millis(250);

/// Why [`Task::join`](crate::Task::join) gave up. The task itself was not cancelled.
///
/// There are two causes.
///
/// - **Workers wait for each other**, in one pool or across several: for instance, every worker
///   joins a task that is queued on its own pool. One of those joins fails, which lets the others
///   end. None fails while the task has a [`Canceller`](crate::Canceller), or while later
///   submissions could start another thread or evict it; the second case is logged as a warning.
/// - **The join blocks the only thread of the runtime that submitted a future**, and nothing has
///   woken that future for 3 seconds. tokio does not say what a future waits for, so this includes
///   one that waits that long for a channel from another thread or for `spawn_blocking`. It
///   excludes one that has a `Canceller`, or has had to wait for an executor: for a
///   [`Task`](crate::Task), for room, or for rest or termination.
#[derive(Debug, Clone)]
pub struct Deadlock {
    executor: Arc<str>,
    blocked: Blocked,
}

#[derive(Debug, Clone, Copy)]
enum Blocked {
    Workers,
    Runtime,
}

impl fmt::Display for Deadlock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "deadlock: a task of executor {:?} cannot end, because ",
            self.executor
        )?;
        f.write_str(match self.blocked {
            Blocked::Workers => "every worker that could run it is itself waiting in `join`",
            Blocked::Runtime => {
                "`join` blocks the only thread of the tokio runtime that it needs; `.await` the task instead"
            }
        })
    }
}

impl std::error::Error for Deadlock {}

/// Waits for `handle`'s task to end. `sleep` returns whether it ended in the time given.
pub(super) fn join<H>(
    handle: &mut H,
    cancel_handle: impl FnOnce(&H) -> CancelHandle,
    sleep: impl Fn(&mut H, Duration) -> bool,
) -> Result<(), Deadlock> {
    // The check is off under loom, where no timeout ever fires and all threads share their
    // thread-locals.
    let may_block_the_task = cfg!(not(all(test, loom)))
        && (current::worker_pool().is_some() || Handle::try_current().is_ok());
    let mut pause = if may_block_the_task {
        FIRST_PAUSE
    } else {
        Duration::MAX
    };
    if sleep(handle, pause) {
        return Ok(());
    }
    let task = Arc::new(cancel_handle(handle));
    // A pool outlives its unfinished tasks.
    let Some(pool) = PoolId(task.tag()).find() else {
        sleep(handle, Duration::MAX);
        return Ok(());
    };
    let mut worker = workers::JoiningWorker::register(&task, &pool);
    let runtime = runtime::BlockedRuntime::of_this_thread();
    let deadlock = |blocked| Deadlock {
        executor: Arc::clone(&pool.name),
        blocked,
    };
    loop {
        if worker
            .as_mut()
            .is_some_and(workers::JoiningWorker::must_give_up)
        {
            return Err(deadlock(Blocked::Workers));
        }
        if runtime
            .as_ref()
            .is_some_and(|runtime| runtime.starves(&task, &pool))
        {
            return Err(deadlock(Blocked::Runtime));
        }
        pause = MAX_PAUSE.min(2 * pause);
        if sleep(handle, pause) {
            return Ok(());
        }
    }
}
