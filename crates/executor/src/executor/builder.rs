//! Collects and checks the settings of a new executor.

use std::fmt;
use std::num::NonZero;
use std::time::Duration;

use super::Executor;
use crate::hooks::context::Decorator;
use crate::hooks::{Event, Failure, Hooks};
use crate::pool::{Capacity, Config, Kind, Limits, Policy, Pool, SettingsError};

const DEFAULT_QUEUE: Capacity = Capacity::Bounded(1024);
const DEFAULT_KEEP_ALIVE: Duration = Duration::from_secs(60);
const DEFAULT_EXIT_TIMEOUT: Duration = Duration::from_secs(10);

/// Describes an executor. Made by [`Executor::builder`].
#[must_use]
pub struct Builder {
    name: String,
    /// The kind and concurrency limit of an executor that is not a pool.
    alternative: Option<(Kind, usize)>,
    core: Option<usize>,
    max: Option<usize>,
    queue: Option<Capacity>,
    policy: Policy,
    keep_alive: Duration,
    core_timeout: bool,
    thread_prefix: Option<String>,
    stack_size: Option<usize>,
    exit_timeout: Duration,
    hooks: Hooks,
    #[cfg(feature = "metrics")]
    metrics: Option<super::Metrics>,
}

impl Builder {
    pub(super) fn new(name: String) -> Self {
        Self {
            hooks: Hooks::new(&name),
            name,
            alternative: None,
            core: None,
            max: None,
            queue: None,
            policy: Policy::default(),
            keep_alive: DEFAULT_KEEP_ALIVE,
            core_timeout: false,
            thread_prefix: None,
            stack_size: None,
            exit_timeout: DEFAULT_EXIT_TIMEOUT,
            #[cfg(feature = "metrics")]
            metrics: None,
        }
    }

    /// Sets both [`core`](Self::core) and [`max`](Self::max).
    pub fn threads(self, threads: usize) -> Self {
        self.core(threads).max(threads)
    }

    /// Below this many threads, each submission starts a new one. The default is the number of
    /// processor cores, or `max` if that is lower.
    pub fn core(mut self, threads: usize) -> Self {
        self.core = Some(threads);
        self
    }

    /// The pool grows past `core` only while the queue is full, and never past this. The default
    /// is `core`.
    pub fn max(mut self, threads: usize) -> Self {
        self.max = Some(threads);
        self
    }

    /// How many tasks may wait: a number, or [`Capacity::Unbounded`]. The default is 1024.
    pub fn queue(mut self, capacity: impl Into<Capacity>) -> Self {
        self.queue = Some(capacity.into());
        self
    }

    /// What to do when full. The default is [`Policy::Abort`].
    pub fn policy(mut self, policy: Policy) -> Self {
        self.policy = policy;
        self
    }

    /// How long a thread may idle while the pool is above `core`. The default is 60 seconds.
    pub fn keep_alive(mut self, idle: Duration) -> Self {
        self.keep_alive = idle;
        self
    }

    /// Applies the keep-alive to core threads too, so that an idle pool shrinks to nothing.
    pub fn core_timeout(mut self, enabled: bool) -> Self {
        self.core_timeout = enabled;
        self
    }

    /// Threads are named by this and a number from 1. The default is the name and a dash.
    pub fn thread_prefix(mut self, prefix: impl Into<String>) -> Self {
        self.thread_prefix = Some(prefix.into());
        self
    }

    /// Each thread's stack, in bytes. The default is [`std::thread`]'s.
    pub fn stack_size(mut self, bytes: usize) -> Self {
        self.stack_size = Some(bytes);
        self
    }

    /// How long accepted tasks may take to finish once the process exits, by returning or panicking
    /// from `main` or through [`std::process::exit`]. The default is 10 seconds. What is left then
    /// is reported on standard error.
    ///
    /// The time starts at the exit for all executors at once, and tasks may go on submitting. There
    /// is no wait after [`shutdown_now`](Executor::shutdown_now), or after a shutdown whose
    /// termination was already waited for. A fatal signal or an abort ends the process with no wait
    /// and no report.
    pub fn exit_timeout(mut self, timeout: Duration) -> Self {
        self.exit_timeout = timeout;
        self
    }

    /// Starts a fresh thread for every task instead of pooling them. With `limit` tasks running,
    /// the policy applies.
    pub fn thread_per_task(mut self, limit: usize) -> Self {
        self.alternative = Some((Kind::ThreadPerTask, limit));
        self
    }

    /// Spawns futures as tasks of `runtime`, and sends closures to its blocking threads. With
    /// `limit` tasks unfinished, the policy applies.
    pub fn tokio_tasks(mut self, runtime: tokio::runtime::Handle, limit: usize) -> Self {
        self.alternative = Some((Kind::Tokio(runtime), limit));
        self
    }

    /// Receives each failure that has no reader, on the thread that ran the task, dropped the
    /// handle or noticed the deadline. The default logs it through `tracing`, or with no subscriber
    /// to standard error.
    pub fn on_failure(mut self, handler: impl Fn(Failure) + Send + Sync + 'static) -> Self {
        self.hooks.on_failure = Box::new(handler);
        self
    }

    /// Adds a [`Decorator`]. The first one added is the outermost.
    pub fn decorator(mut self, decorator: impl Decorator) -> Self {
        self.hooks.decorators.push(Box::new(decorator));
        self
    }

    /// Adds a receiver of [`Event`]s. It runs in the task's path, while the task holds its place,
    /// so keep it short.
    pub fn observer(mut self, observer: impl Fn(&Event<'_>) + Send + Sync + 'static) -> Self {
        self.hooks.observers.push(Box::new(observer));
        self
    }

    /// Reports this executor in `metrics`, under its name.
    #[cfg(feature = "metrics")]
    pub fn metrics(mut self, metrics: &super::Metrics) -> Self {
        self.metrics = Some(metrics.clone());
        self
    }

    /// Makes the executor. No thread starts until the first submission.
    pub fn build(self) -> Result<Executor, SettingsError> {
        let sized = self.core.is_some() || self.max.is_some() || self.queue.is_some();
        let (kind, core, max, queue) = match self.alternative {
            Some(_) if sized => return Err(SettingsError::NotAPool),
            Some((kind, limit)) => (kind, 0, limit, Capacity::Bounded(0)),
            None => {
                let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
                let core = self
                    .core
                    .unwrap_or_else(|| cores().min(self.max.unwrap_or(usize::MAX)));
                (
                    Kind::Pool,
                    core,
                    self.max.unwrap_or(core.max(1)),
                    self.queue.unwrap_or(DEFAULT_QUEUE),
                )
            }
        };
        let limits = Limits {
            core,
            max,
            keep_alive: self.keep_alive,
            core_timeout: self.core_timeout,
        }
        .checked()?;
        let thread_prefix = self
            .thread_prefix
            .unwrap_or_else(|| format!("{}-", self.name));
        if self.name.is_empty() {
            return Err(SettingsError::EmptyName);
        }
        if thread_prefix.contains('\0') {
            return Err(SettingsError::NulInName);
        }
        if self.policy == Policy::DiscardOldest && queue == Capacity::Bounded(0) {
            return Err(SettingsError::NothingToDiscard);
        }
        let config = Config {
            kind,
            queue,
            policy: self.policy,
            thread_prefix,
            stack_size: self.stack_size,
            exit_timeout: self.exit_timeout,
        };
        let build = |hooks| Pool::new(&self.name, config, limits, hooks);
        #[cfg(feature = "metrics")]
        if let Some(metrics) = self.metrics {
            return metrics.watch(self.hooks, build).map(Executor::new);
        }
        Ok(Executor::new(build(self.hooks)))
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}
