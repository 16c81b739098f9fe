//! Tasks that run on a thread that is not one of the pool's workers: the caller's, or one of
//! tokio's.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use scopeguard::{ScopeGuard, guard};
use tokio::runtime::Handle;

use super::job::{Holding, Job, RunContext};
use super::{Pool, current};
use crate::raw::Dismissal;
use crate::sync::panic::catch;
use crate::sync::{Mutex, lock};

/// Stands for one such task, from its admission until its handle has resolved. The pool cannot join
/// the thread, so it counts these instead, and is not terminated while one exists.
pub(crate) struct ExternalRun {
    pool: Arc<Pool>,
    holding: Holding,
}

impl ExternalRun {
    /// For a task under the caller-runs policy, or one that is being ended at its deadline.
    pub(crate) fn without_permit(pool: &Arc<Pool>) -> Self {
        Self::new(pool, Holding::Nothing)
    }

    /// For a task that has taken a permit of a tokio executor.
    pub(crate) fn on_tokio(pool: &Arc<Pool>) -> Self {
        Self::new(pool, Holding::Permit)
    }

    fn new(pool: &Arc<Pool>, holding: Holding) -> Self {
        pool.counters.external_runs.fetch_add(1, SeqCst);
        Self {
            pool: Arc::clone(pool),
            holding,
        }
    }

    pub(crate) fn pool(&self) -> &Arc<Pool> {
        &self.pool
    }

    pub(crate) fn with_context<R>(&mut self, act: impl FnOnce(&RunContext<'_>) -> R) -> R {
        let context = RunContext {
            pool: &self.pool,
            counters: &self.pool.counters.external_counters,
            holding: Cell::new(self.holding),
        };
        let result = act(&context);
        self.holding = context.holding.get();
        result
    }

    /// Runs a job on this thread.
    pub(super) fn run(mut self, job: Job) {
        self.with_context(|context| current::in_pool(context.pool, || job.run(context)));
    }

    /// Hands a job to tokio's blocking threads. It is abandoned if the runtime shuts down first,
    /// or has no such thread and can start none.
    pub(super) fn spawn_blocking(self, runtime: &Handle, job: Job) {
        let unstarted = guard((self, job), |(external, job)| {
            job.dismiss(&external.pool, Dismissal::Abandoned)
        });
        let slot = Arc::new(Mutex::new(Some(unstarted)));
        let shared_slot = Arc::clone(&slot);
        let run = move || {
            let unstarted = lock(&shared_slot).take();
            if let Some((external, job)) = unstarted.map(ScopeGuard::into_inner) {
                external.run(job);
            }
        };
        // If tokio cannot start a thread, it panics but keeps the closure in its queue, perhaps for
        // ever. So take the job back out of the slot, and let its guard dismiss it.
        if catch(|| runtime.spawn_blocking(run)).is_err() {
            let unstarted = lock(&slot).take();
            drop(unstarted);
        }
    }
}

impl Drop for ExternalRun {
    fn drop(&mut self) {
        self.with_context(|context| context.release_place());
        self.pool.counters.external_runs.fetch_sub(1, SeqCst);
        self.pool.wake_rest_waiters();
        if self.pool.is_shut_down() {
            self.pool.progress.wake_all();
        }
    }
}
