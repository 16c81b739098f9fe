//! Finds a join that blocks the only thread of the tokio runtime that its task needs.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Wake, Waker};
use std::time::{Duration, Instant};

use tokio::runtime::{Handle, Id};
use tokio::task::JoinHandle;

use crate::pool::{Kind, Pool};
use crate::raw::cell::CancelHandle;

/// How long a future may go without a wake-up before it is taken to be waiting for the runtime.
const MAX_IDLE: Duration = Duration::from_secs(3);

pub(super) struct BlockedRuntime {
    id: Id,
    since: Instant,
    /// An empty task. If it ever runs, another thread drives the runtime after all.
    probe: JoinHandle<()>,
}

impl BlockedRuntime {
    /// `None` unless this thread runs the tasks of a runtime that has one worker.
    pub(super) fn of_this_thread() -> Option<Self> {
        let runtime = Handle::try_current().ok()?;
        (runtime.metrics().num_workers() == 1 && is_on_a_scheduler()).then(|| Self {
            id: runtime.id(),
            since: Instant::now(),
            probe: runtime.spawn(async {}),
        })
    }

    /// Whether `task` seems to wait for this runtime. Either it was spawned there, or it is a
    /// future from there that nothing has woken, or it is queued and every worker is blocked on
    /// such a future.
    pub(super) fn starves(&self, task: &CancelHandle, pool: &Pool) -> bool {
        if self.since.elapsed() < MAX_IDLE
            || self.probe.is_finished()
            || task.has_other_cancellers()
        {
            return false;
        }
        let idle = pool.runtimes.idle_tasks(self.id, MAX_IDLE);
        let state = task.state().load();
        match &pool.config.kind {
            Kind::Tokio(runtime) => state.spawned() && !state.ended() && runtime.id() == self.id,
            _ if state.claimed() => idle.contains(&task.state().address()),
            _ => pool.has_only_workers(idle.len()) && !pool.submissions_can_move_queue(),
        }
    }
}

/// Tells a thread that runs tokio's tasks from one that only has a runtime's handle, such as a
/// blocking thread. On a scheduler, `yield_now` defers its wake-up until the poll has returned.
/// Anywhere else it wakes at once. If a later tokio always woke at once, this would be false, and
/// joins would hang instead of being reported wrongly.
fn is_on_a_scheduler() -> bool {
    #[derive(Default)]
    struct Woken(AtomicBool);

    impl Wake for Woken {
        fn wake(self: Arc<Self>) {
            self.0.store(true, Relaxed);
        }
    }

    let woken = Arc::new(Woken::default());
    let waker = Waker::from(Arc::clone(&woken));
    _ = pin!(tokio::task::yield_now()).poll(&mut Context::from_waker(&waker));
    !woken.0.load(Relaxed)
}
