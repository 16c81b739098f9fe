//! All that one run depends on: the traffic, the pool and the connections.

use std::fmt;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result};
use bounded_executor::{Builder, Capacity, Executor, Policy};
use tokio::runtime::{Handle, Runtime};

use super::work::{Kind, Work};
use crate::resources;
use crate::ui::limit::{queue_limit, thread_limit};

#[derive(Debug, Clone)]
pub struct Scenario {
    pub rate: f64,
    pub pool: Pool,
    /// `None` if nothing needs a database.
    pub connections: Option<usize>,
    pub traffic: Traffic,
}

/// What stays the same throughout a sweep.
#[derive(Debug, Clone)]
pub struct Traffic {
    pub work: Work,
    pub burst: usize,
    pub seed: u64,
    pub window: Duration,
    pub drain: Duration,
    pub callers: usize,
    pub has_virtual_callers: bool,
    pub caller_waits: bool,
    pub caller_in_transaction: bool,
    pub connection_timeout: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pool {
    pub threads: Threads,
    pub core: usize,
    /// With a thread for each task, how many may run at once.
    pub max: usize,
    pub queue: Capacity,
    /// With `None` a caller waits for room, as at the limit of a `SimpleAsyncTaskExecutor`.
    pub policy: Option<Policy>,
    pub keep_alive: Duration,
    pub core_timeout: bool,
}

/// What runs the tasks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Threads {
    Pool,
    PerTask,
    Virtual,
}

impl Traffic {
    pub fn needs_database(&self) -> bool {
        self.caller_in_transaction || self.work.has(Kind::Db)
    }

    /// Whether a request can be held up. If not, one thread serves as well as any number.
    pub fn can_block_callers(&self, pool: &Pool) -> bool {
        let blocks_when_full = match pool.policy {
            None => thread_limit(pool.max) != spring_reader::Limit::Unbounded,
            Some(policy) => policy == Policy::CallerRuns,
        };
        self.caller_waits || self.caller_in_transaction || blocks_when_full
    }

    /// The request threads, whose queue has no bound.
    pub fn callers(&self) -> Pool {
        let threads = if self.has_virtual_callers {
            Threads::Virtual
        } else {
            Threads::Pool
        };
        Pool {
            threads,
            ..Pool::fixed(self.callers, Capacity::Unbounded)
        }
    }
}

impl Pool {
    pub fn fixed(threads: usize, queue: Capacity) -> Self {
        Self {
            threads: Threads::Pool,
            core: threads,
            max: threads,
            queue,
            policy: Some(Policy::Abort),
            keep_alive: Duration::from_secs(60),
            core_timeout: false,
        }
    }

    pub fn builder(&self, name: &str) -> Result<Builder> {
        let builder = Executor::builder(name).policy(self.policy.unwrap_or(Policy::Abort));
        Ok(match self.threads {
            Threads::Pool => builder
                .core(self.core)
                .max(self.max)
                .queue(self.queue)
                .keep_alive(self.keep_alive)
                .core_timeout(self.core_timeout),
            Threads::PerTask => builder.thread_per_task(self.max),
            Threads::Virtual => builder.tokio_tasks(carriers()?, self.max),
        })
    }
}

/// The runtime for virtual threads. As in Java it has a thread for each core, and work that uses
/// the processor keeps one. It is not the program's own, whose timers and signals must go on.
fn carriers() -> Result<Handle> {
    static CARRIERS: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    let runtime = CARRIERS.get_or_init(|| {
        resources::require_threads(1).map_err(std::io::Error::other)?;
        tokio::runtime::Builder::new_multi_thread()
            .thread_name("carrier")
            .enable_all()
            .build()
    });
    Ok(runtime
        .as_ref()
        .ok()
        .context(resources::NO_THREAD)?
        .handle()
        .clone())
}

impl fmt::Display for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let max = thread_limit(self.max);
        match self.threads {
            Threads::Pool => write!(
                f,
                "core={} max={max} queue={}",
                self.core,
                queue_limit(self.queue)
            ),
            Threads::PerTask => write!(f, "a thread for each task, max={max}"),
            Threads::Virtual => write!(f, "a virtual thread for each task, max={max}"),
        }?;
        self.policy
            .map_or(Ok(()), |policy| write!(f, " policy={policy}"))
    }
}
