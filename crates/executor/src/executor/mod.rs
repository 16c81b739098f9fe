//! The public face of the crate: the [`Executor`], how to build one, and the ways to submit to it.
//!
//! This file has its settings and life cycle. Submission is in [`submit`] and [`room`].

mod builder;
#[cfg(feature = "metrics")]
mod metrics;
mod registry;
mod room;
#[cfg(feature = "serde")]
mod settings;
mod submit;
mod timeout;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use builder::Builder;
#[cfg(feature = "metrics")]
pub use metrics::{MetricFamilies, Metrics};
pub use registry::{Executors, RegistryError};
pub use room::Room;
#[cfg(feature = "serde")]
pub use settings::Settings;

use crate::pool::{Limits, Pool, SettingsError, Snapshot, Unfinished, current};
use crate::sync::block;

/// A named, bounded executor. Clones share it.
///
/// Dropping the last clone is a [`shutdown`](Self::shutdown): accepted tasks still run, and the
/// drop does not wait for them. When the process exits they get a deadline to finish: see
/// [`Builder::exit_timeout`].
#[derive(Clone)]
pub struct Executor {
    pub(crate) pool: Arc<Pool>,
    _shutdown: Arc<ShutdownOnDrop>,
}

/// Shuts the pool down when the last `Executor` is dropped. The pool's own reference count cannot
/// tell that, because workers and tasks hold the pool too.
struct ShutdownOnDrop(Arc<Pool>);

impl Drop for ShutdownOnDrop {
    fn drop(&mut self) {
        self.0.shut_down();
    }
}

impl Executor {
    /// Starts describing an executor. By default it is a pool with one thread for each processor
    /// core, a queue of 1024 and the abort policy.
    pub fn builder(name: impl Into<String>) -> Builder {
        Builder::new(name.into())
    }

    fn new(pool: Arc<Pool>) -> Self {
        Self {
            _shutdown: Arc::new(ShutdownOnDrop(Arc::clone(&pool))),
            pool,
        }
    }

    /// The name that it was built with.
    pub fn name(&self) -> &str {
        &self.pool.name
    }

    /// Its settings and counters.
    pub fn snapshot(&self) -> Snapshot {
        self.pool.snapshot()
    }

    /// Starts threads up to the core size, and returns how many it started.
    pub fn prestart(&self) -> usize {
        self.pool.prestart(usize::MAX)
    }

    /// Starts one thread if the pool is below its core size.
    pub fn prestart_one(&self) -> bool {
        self.pool.prestart(1) == 1
    }

    /// Changes both sizes at once. A larger core starts threads for queued tasks. Threads above a
    /// smaller max exit as soon as they are free.
    pub fn resize(&self, core: usize, max: usize) -> Result<(), SettingsError> {
        self.pool.change_limits(|limits| Limits {
            core,
            max,
            ..limits
        })
    }

    /// Changes the keep-alive, also for threads that are idle already.
    pub fn set_keep_alive(&self, keep_alive: Duration) -> Result<(), SettingsError> {
        self.pool.change_limits(|limits| Limits {
            keep_alive,
            ..limits
        })
    }

    /// Changes whether core threads time out, also for those that are idle already.
    pub fn set_core_timeout(&self, core_timeout: bool) -> Result<(), SettingsError> {
        self.pool.change_limits(|limits| Limits {
            core_timeout,
            ..limits
        })
    }

    /// Refuses new tasks and lets accepted ones finish. It does not wait.
    pub fn shutdown(&self) {
        self.pool.shut_down();
    }

    /// Refuses new tasks, abandons queued ones and asks running ones to stop (see
    /// [`stop_requested`](crate::stop_requested)). It does not wait.
    pub fn shutdown_now(&self) {
        self.pool.stop();
    }

    /// Whether either kind of shutdown has begun.
    pub fn is_shut_down(&self) -> bool {
        self.pool.is_shut_down()
    }

    /// Whether it is shut down, every task has ended and every thread has been joined.
    pub fn is_terminated(&self) -> bool {
        self.pool.is_terminated()
    }

    /// Blocks until [`is_terminated`](Self::is_terminated), or says what is left after `timeout`.
    pub fn wait_terminated(&self, timeout: Duration) -> Result<(), Unfinished> {
        let reached = block::until(block::deadline_after(timeout), self.pool.terminated());
        self.after_termination_wait(reached)
    }

    /// [`wait_terminated`](Self::wait_terminated) for async code. The timeout is real time, also
    /// when tokio's clock is paused.
    pub async fn terminated(&self, timeout: Duration) -> Result<(), Unfinished> {
        self.after_termination_wait(timeout::within(timeout, self.pool.terminated()).await)
    }

    fn after_termination_wait(&self, reached: Option<()>) -> Result<(), Unfinished> {
        if self.is_shut_down() {
            self.pool.exit.note_termination_wait();
        }
        self.or_unfinished(reached)
    }

    /// Blocks until no task is queued or running, or says what is left after `timeout`. The
    /// executor goes on accepting tasks.
    ///
    /// It also waits for the tasks that those tasks submit here, for their failure handlers, and for
    /// any unused [`Room`]. One of the executor's own tasks would wait for itself, so it gets an
    /// error at once: see [`Unfinished::from_own_task`].
    pub fn wait_idle(&self, timeout: Duration) -> Result<(), Unfinished> {
        self.refuse_own_task()?;
        let reached = block::until(block::deadline_after(timeout), self.pool.until_idle());
        reached.ok_or_else(|| self.not_idle(false))
    }

    /// [`wait_idle`](Self::wait_idle) for async code. The timeout is real time, also when tokio's
    /// clock is paused.
    pub async fn idle(&self, timeout: Duration) -> Result<(), Unfinished> {
        self.refuse_own_task()?;
        let reached = timeout::within(timeout, self.pool.until_idle()).await;
        reached.ok_or_else(|| self.not_idle(false))
    }

    fn refuse_own_task(&self) -> Result<(), Unfinished> {
        // The check is off under loom, where all threads share their thread-locals.
        if cfg!(not(all(test, loom))) && current::works_for(&self.pool) {
            return Err(self.not_idle(true));
        }
        Ok(())
    }

    fn not_idle(&self, from_own_task: bool) -> Unfinished {
        Unfinished {
            from_own_task,
            needs_shutdown: false,
            ..self.pool.unfinished()
        }
    }

    /// Blocks until nothing will move unless a body returns, a deadline passes or somebody calls
    /// the executor: every worker is inside a body or asleep, none is overdue to exit, and those that
    /// exited have been joined. The counters balance then, so a test can assert on them without
    /// sleeping.
    ///
    /// Tasks may still be running and queued. To wait for them, use [`wait_idle`](Self::wait_idle).
    pub fn wait_at_rest(&self, timeout: Duration) -> Result<(), Unfinished> {
        self.or_unfinished(block::until(
            block::deadline_after(timeout),
            self.pool.at_rest(),
        ))
    }

    /// [`wait_at_rest`](Self::wait_at_rest) for async code. The timeout is real time, also when
    /// tokio's clock is paused.
    pub async fn at_rest(&self, timeout: Duration) -> Result<(), Unfinished> {
        self.or_unfinished(timeout::within(timeout, self.pool.at_rest()).await)
    }

    fn or_unfinished(&self, reached: Option<()>) -> Result<(), Unfinished> {
        reached.ok_or_else(|| self.pool.unfinished())
    }
}

impl fmt::Debug for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Executor")
            .field("name", &self.name())
            .finish_non_exhaustive()
    }
}
