//! The executors that experiments start from.

use anyhow::Result;
use bounded_executor::{Builder, Executor, Policy, named};

use super::{Lab, latch};
use crate::ui::options::PoolOptions;

/// A pool with a fixed number of threads.
pub fn pool(name: &str, threads: usize, queue: usize) -> Builder {
    Executor::builder(name).threads(threads).queue(queue)
}

/// The chapter's pool: one thread, one queue slot and the abort policy.
pub fn orders_pool() -> Builder {
    PoolOptions::default().apply(Executor::builder("orders").thread_prefix("orders-31-"))
}

/// Whether an executor moves its tasks to other threads.
#[derive(Clone, Copy)]
pub enum ExecutorKind {
    /// The pool as it is described.
    Pool,
    /// Runs every task on the thread that submits it, like Spring's `SyncTaskExecutor`.
    Synchronous,
}

impl Lab {
    /// Like [`build`](Self::build), for an experiment whose set-up chooses the kind of executor.
    pub fn build_as(&self, kind: ExecutorKind, pool: Builder) -> Result<Executor> {
        match kind {
            ExecutorKind::Pool => self.build(pool),
            ExecutorKind::Synchronous => {
                // A caller-runs pool that stays full until the experiment ends.
                let executor = self.build(pool.threads(1).queue(0).policy(Policy::CallerRuns))?;
                let (release, released) = latch();
                executor.execute(named("busy", move || released.wait()))?;
                self.state().latches.push(release);
                Ok(executor)
            }
        }
    }
}
