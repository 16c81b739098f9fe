//! Watches the tokio runtimes that have submitted futures to a pool.
//!
//! A worker that blocks on a future must stop when that future's runtime is dropped, because its
//! timers and sockets will never wake it. tokio sends no notice of that, but it promises to drop
//! every spawned task at shutdown. So a pool keeps one idle task, the sentinel, on each such
//! runtime, and the sentinel's destructor wakes the workers.
//!
//! The watch also records how long each future has gone without a wake-up, for the deadlock check
//! in `Task::join`.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::future::{pending, poll_fn};
use std::pin::pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use scopeguard::guard;
use tokio::runtime::{Handle, Id};
use tokio::task::AbortHandle;

use super::current;
use crate::sync::future_spin::FutureSpin;
use crate::sync::panic::contain;

/// The runtimes that have submitted futures to one pool.
#[derive(Default)]
pub(crate) struct RuntimeWatches(Mutex<Vec<Arc<RuntimeWatch>>>);

/// Each job clones and drops an `Arc` of this. The alignment keeps that reference count off the
/// cache line of the fields, which submitters and workers only read.
#[repr(align(128))]
pub(crate) struct RuntimeWatch {
    runtime: Handle,
    futures: Arc<Futures>,
    sentinel: AbortHandle,
}

#[derive(Default)]
struct Futures {
    /// It is outside the lock, so that a future that ends in its first poll never takes the lock.
    /// The sentinel sets it before it empties `pending`, and a worker checks it under the lock
    /// before adding to `pending`. So every future is either woken or sees the flag. The lock does
    /// that ordering and the flag guards no other data, so `Relaxed` is enough.
    runtime_is_dropped: AtomicBool,
    /// The futures that wait for a wake-up, by the address of their task.
    pending: Mutex<BTreeMap<usize, PendingFuture>>,
}

struct PendingFuture {
    waker: Waker,
    /// When it last returned `Pending`. `None` if it has waited for an executor, which can wake it
    /// even while the runtime is blocked.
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
            futures.runtime_is_dropped.store(true, Relaxed);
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

    #[inline]
    pub(crate) fn runtime_is_dropped(&self) -> bool {
        self.futures.runtime_is_dropped.load(Relaxed)
    }

    /// Drives the current task's future. `None` if the runtime was dropped first. The future is not
    /// polled after that, since its timers would panic.
    pub(crate) fn block_on<F: Future>(&self, future: F) -> Option<F::Output> {
        let task = current::task_address().expect("futures are driven inside their task");
        AWAITED_EXECUTOR.set(false);
        self.runtime.block_on(async {
            let mut future = pin!(future);
            let (mut spin, mut is_pending) = (FutureSpin::default(), false);
            poll_fn(|context| {
                if std::mem::take(&mut is_pending) {
                    lock(&self.futures.pending).remove(&task);
                }
                if self.runtime_is_dropped() {
                    return Poll::Ready(None);
                }
                if let Poll::Ready(output) = spin.poll(future.as_mut(), context) {
                    return Poll::Ready(Some(output));
                }
                let mut pending = lock(&self.futures.pending);
                if self.runtime_is_dropped() {
                    return Poll::Ready(None);
                }
                let waker = context.waker().clone();
                let idle_since = (!AWAITED_EXECUTOR.get()).then(Instant::now);
                pending.insert(task, PendingFuture { waker, idle_since });
                is_pending = true;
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
