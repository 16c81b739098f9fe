//! All that the pool knows of a task: a [`Job`], which it must either run or dismiss.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

use super::Pool;
use super::counters::RunCounters;
use crate::raw::{Argument, Dismissal, InlineFn};
use crate::sync::AtomicU64;

/// An admitted task with its types erased. It is a closure that is called once, with an [`Action`].
pub(crate) struct Job(InlineFn<Job>);

/// What the pool asks of a job.
pub(crate) enum Action<'a> {
    /// Run the task, and release its place through the context.
    Run(&'a RunContext<'a>),
    /// End the task without running it. The pool deals with its place.
    Dismiss(&'a Pool, Dismissal),
}

impl Argument for Job {
    type Borrowed<'a> = Action<'a>;
}

impl Job {
    #[inline]
    pub(crate) fn new(act: impl FnOnce(Action<'_>) + Send + 'static) -> Self {
        Self(InlineFn::<Self>::new(act))
    }

    #[inline]
    pub(super) fn run(self, context: &RunContext<'_>) {
        self.0.call(Action::Run(context));
    }

    pub(super) fn dismiss(self, pool: &Pool, why: Dismissal) {
        self.0.call(Action::Dismiss(pool, why));
    }
}

/// What a running task holds, and must release when it ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holding {
    /// A worker and a permit. The worker's next task holds the same, so this changes only when the
    /// worker retires.
    Worker,
    /// A permit of a tokio executor.
    Permit,
    /// The task runs on its caller, or has released its permit, or its worker has retired.
    Nothing,
}

/// Lets a job count its task and release its place, without knowing which thread it runs on.
pub(crate) struct RunContext<'a> {
    pub(crate) pool: &'a Arc<Pool>,
    pub(super) counters: &'a RunCounters,
    pub(super) holding: Cell<Holding>,
}

impl RunContext<'_> {
    #[inline]
    pub(crate) fn count_start(&self) {
        self.increment(&self.counters.started);
        self.pool.wake_rest_waiters();
    }

    /// Undoes `count_start` for a task that will be counted as dismissed instead.
    pub(crate) fn undo_start(&self) {
        // `Relaxed` is enough: releasing the place, or dropping the `ExternalRun`, publishes this.
        self.counters.started.fetch_sub(1, Relaxed);
    }

    #[inline]
    pub(crate) fn count_end(&self, succeeded: bool) {
        self.increment(if succeeded {
            &self.counters.succeeded
        } else {
            &self.counters.failed
        });
    }

    #[inline]
    fn increment(&self, counter: &AtomicU64) {
        if self.holding.get() == Holding::Worker {
            // Only the worker writes its own counters, so it needs no atomic addition.
            counter.store(counter.load(Relaxed) + 1, Release);
        } else {
            counter.fetch_add(1, SeqCst);
        }
    }

    /// Makes room for another task. On a worker, this may retire the worker instead.
    #[inline]
    pub(crate) fn release_place(&self) {
        match self.holding.get() {
            Holding::Worker => {
                if !self.pool.return_permit_or_retire() {
                    self.holding.set(Holding::Nothing);
                }
            }
            Holding::Nothing => {}
            Holding::Permit => {
                self.pool.return_permit();
                self.holding.set(Holding::Nothing);
            }
        }
    }
}
