//! Finds a join that blocks the only thread of the tokio runtime that its task needs.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Wake, Waker};
use std::time::{Duration, Instant};

use tokio::runtime::{Handle, Id};
use tokio::task::JoinHandle;

use crate::cells::task::Control;
use crate::pool::{Kind, Pool};

/// How long a future may go without a wake-up before it is taken to be waiting for the runtime.
const MAX_IDLE: Duration = Duration::from_secs(3);

pub(super) struct BlockedRuntime {
    id: Id,
    since: Instant,
    /// An empty task. If it ever runs, another thread drives the runtime after all.
    probe: JoinHandle<()>,
}

impl BlockedRuntime {
    pub(super) fn of_this_thread() -> Option<Self> {
        let runtime = Handle::try_current().ok()?;
        (runtime.metrics().num_workers() == 1 && is_on_a_scheduler()).then(|| Self {
            id: runtime.id(),
            since: Instant::now(),
            probe: runtime.spawn(async {}),
        })
    }

    pub(super) fn starves(&self, task: &Control, pool: &Pool) -> bool {
        if self.since.elapsed() < MAX_IDLE
            || self.probe.is_finished()
            || task.has_other_cancellers()
        {
            return false;
        }
        let idle = pool.runtimes.idle_tasks(self.id, MAX_IDLE);
        let state = task.state().see();
        match &pool.blueprint.kind {
            Kind::Tokio(runtime) => {
                state.spawned() && state.end().is_none() && runtime.id() == self.id
            }
            _ if state.claimed() => idle.contains(&task.state().address()),
            _ => pool.has_only(idle.len()) && !pool.submissions_can_move_queue(),
        }
    }
}

/// Tells a thread that runs tokio's tasks from one that only has a runtime's handle, such as a
/// blocking thread. A scheduler puts off a yield's wake-up, and elsewhere it comes at once. If tokio
/// always woke at once, no join would be reported.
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
