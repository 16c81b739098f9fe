//! Tells the workers that drive futures when those futures' tokio runtime is dropped.
//!
//! tokio has no notice of that, but it promises to drop every spawned task at shutdown. So a pool
//! keeps one idle task on each runtime that has submitted a future to it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::future::{pending, poll_fn};
use std::pin::pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use scopeguard::guard;
use tokio::runtime::{Handle, Id};
use tokio::task::AbortHandle;

use crate::panic::contain;
use crate::stop;

/// The runtimes that have submitted futures to one pool.
#[derive(Default)]
pub(crate) struct RuntimeWatches(Mutex<Vec<Arc<RuntimeWatch>>>);

pub(crate) struct RuntimeWatch {
    runtime: Handle,
    futures: Arc<Futures>,
    sentinel: AbortHandle,
}

#[derive(Default)]
struct Futures {
    /// Outside the lock, so that a future that ends in its first poll never takes it. It is set before
    /// `pending` is emptied, so a future that is listed too late for that sees it under the lock.
    runtime_is_dropped: AtomicBool,
    /// The futures that wait for a wake-up, by the address of their task.
    pending: Mutex<BTreeMap<usize, PendingFuture>>,
}

struct PendingFuture {
    waker: Waker,
    /// `None` if it has waited for an executor, which may answer with no help from the runtime.
    idle_since: Option<Instant>,
}

thread_local!(static AWAITED_EXECUTOR: Cell<bool> = const { Cell::new(false) });

/// Notes that the future being polled on this thread waits for an executor: for a task, for room,
/// or for rest or termination. The note lasts until that future ends, because a combinator such as
/// `FuturesUnordered` goes on waiting for a child without polling it again.
pub(crate) fn note_executor_wait() {
    AWAITED_EXECUTOR.set(true);
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl RuntimeWatches {
    /// The watch on the runtime that this thread is in.
    pub(crate) fn current(&self) -> Option<Arc<RuntimeWatch>> {
        let runtime = Handle::try_current().ok()?;
        let mut watches = lock(&self.0);
        watches.retain(|watch| !watch.runtime_is_dropped());
        let known = watches
            .iter()
            .find(|watch| watch.runtime.id() == runtime.id());
        Some(known.cloned().unwrap_or_else(|| {
            let watch = Arc::new(RuntimeWatch::new(runtime));
            watches.push(Arc::clone(&watch));
            watch
        }))
    }

    /// The addresses of the tasks from `runtime` that nothing has woken for this long.
    pub(crate) fn idle_tasks(&self, runtime: Id, at_least: Duration) -> Vec<usize> {
        let watches = lock(&self.0);
        let Some(watch) = watches.iter().find(|watch| watch.runtime.id() == runtime) else {
            return Vec::new();
        };
        let pending = lock(&watch.futures.pending);
        let idle = pending.iter().filter(|(_, future)| {
            future
                .idle_since
                .is_some_and(|since| since.elapsed() >= at_least)
        });
        idle.map(|(task, _)| *task).collect()
    }
}

impl RuntimeWatch {
    fn new(runtime: Handle) -> Self {
        let futures = Arc::new(Futures::default());
        let on_drop = guard(Arc::clone(&futures), |futures| {
            futures.runtime_is_dropped.store(true, Release);
            let pending = std::mem::take(&mut *lock(&futures.pending));
            pending
                .into_values()
                .for_each(|future| contain(|| future.waker.wake()));
        });
        let sentinel = runtime.spawn(async move {
            let _on_drop = on_drop;
            pending::<()>().await;
        });
        Self {
            runtime,
            futures,
            sentinel: sentinel.abort_handle(),
        }
    }

    pub(crate) fn runtime_is_dropped(&self) -> bool {
        self.futures.runtime_is_dropped.load(Acquire)
    }

    /// Drives the current task's future. `None` if the runtime was dropped first. The future is not
    /// polled after that, since its timers would panic.
    pub(crate) fn block_on<F: Future>(&self, future: F) -> Option<F::Output> {
        let (_, task) = stop::current_task().expect("futures are driven inside their task");
        AWAITED_EXECUTOR.set(false);
        self.runtime.block_on(async {
            let mut future = pin!(future);
            let mut is_listed = false;
            poll_fn(|context| {
                if std::mem::take(&mut is_listed) {
                    lock(&self.futures.pending).remove(&task);
                }
                if self.runtime_is_dropped() {
                    return Poll::Ready(None);
                }
                if let Poll::Ready(output) = future.as_mut().poll(context) {
                    return Poll::Ready(Some(output));
                }
                let mut pending = lock(&self.futures.pending);
                if self.runtime_is_dropped() {
                    return Poll::Ready(None);
                }
                let waker = context.waker().clone();
                let idle_since = (!AWAITED_EXECUTOR.get()).then(Instant::now);
                pending.insert(task, PendingFuture { waker, idle_since });
                is_listed = true;
                Poll::Pending
            })
            .await
        })
    }
}

impl Drop for RuntimeWatch {
    fn drop(&mut self) {
        self.sentinel.abort();
    }
}
