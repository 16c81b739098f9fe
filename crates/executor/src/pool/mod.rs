//! What submitters and workers share: the bound, the queue, the threads and the counters. The pool
//! sees a task only as a [`Job`].
//!
//! # The hot path
//!
//! **Submit** ([`admission`]). The submitter takes one of the [`permits`], of which there is one
//! for each queue slot and one for each thread, and pushes its job on the [`queue`]. It takes no
//! lock unless a thread must be started or woken, or the queue's ring has overflowed.
//!
//! **Wake** ([`idle`]). After the push, the submitter wakes a sleeping worker only if no worker is
//! searching the queue already.
//!
//! **Run** ([`worker_loop`]). A worker pops the job and calls it. The job runs the task, returns
//! the permit through its [`RunContext`] and resolves the handle. If the queue is then empty, the
//! worker may spin briefly, and then sleeps.
//!
//! Everything that changes the number of threads happens under one lock, in [`workers`].

mod admission;
mod counters;
pub(crate) mod current;
mod directory;
mod exit;
mod external_run;
mod idle;
mod job;
mod lifecycle;
#[cfg(all(test, loom))]
mod loom_tests;
mod permits;
mod queue;
mod rejected;
mod room_queue;
mod runtime_watch;
mod settings;
mod snapshot;
mod worker_loop;
mod workers;

use std::sync::Arc;
use std::time::Duration;

use crossbeam_utils::CachePadded;

pub(crate) use admission::{Admission, Reservation};
pub(crate) use directory::PoolId;
pub(crate) use external_run::ExternalRun;
pub(crate) use job::{Action, Job, RunContext};
pub use rejected::Rejected;
pub(crate) use runtime_watch::{RuntimeWatch, note_executor_wait};
pub(crate) use settings::Limits;
pub use settings::{Capacity, Policy, SettingsError};
pub use snapshot::{Snapshot, Unfinished};

use crate::hooks::Hooks;
use crate::sync::timer::Timer;
use crate::sync::waiters::Waiters;
use crate::sync::{AtomicBool, AtomicUsize, Condvar, Mutex, lock};

/// Where an executor's tasks run.
pub(crate) enum Kind {
    /// On workers that take one task after another.
    Pool,
    /// Each on a new thread. This is a pool with no core and no queue, whose workers retire after
    /// one task.
    ThreadPerTask,
    /// On this runtime. The pool only hands out permits: it starts no thread, and its queue stays
    /// empty.
    Tokio(tokio::runtime::Handle),
}

/// The settings that never change.
pub(crate) struct Config {
    pub(crate) kind: Kind,
    pub(crate) queue: Capacity,
    pub(crate) policy: Policy,
    pub(crate) thread_prefix: String,
    pub(crate) stack_size: Option<usize>,
    pub(crate) exit_timeout: Duration,
}

/// One executor's shared state. Its methods are spread over this folder, one topic in each file.
/// The fields that are written often each have a cache line of their own.
pub(crate) struct Pool {
    pub(crate) id: PoolId,
    pub(crate) name: Arc<str>,
    pub(crate) config: Config,
    pub(crate) hooks: Hooks,
    /// Set by `shutdown_now`. A plain shutdown only closes the permits.
    stopping: AtomicBool,
    /// How many callers are waiting for rest or idleness. While there are none, tasks need not
    /// wake `progress`.
    rest_waiters: AtomicUsize,
    /// A copy of `Workers::threads`, so that a refusal can report it without taking the lock.
    threads: AtomicUsize,
    permits: permits::Permits,
    queue: queue::Queue<Job>,
    idle: CachePadded<idle::Idle>,
    workers: CachePadded<Mutex<workers::Workers>>,
    pub(crate) counters: counters::Counters,
    /// Notified when a retired worker's thread has finished. It is used with the lock on `workers`.
    thread_exited: Condvar,
    pub(crate) exit: exit::ExitState,
    pub(crate) runtimes: CachePadded<runtime_watch::RuntimeWatches>,
    room_queue: CachePadded<room_queue::RoomQueue>,
    /// The callers that wait for rest, idleness or termination.
    progress: CachePadded<Waiters>,
    /// The bodies that await `stop_signal`. The topic is the task's address.
    pub(crate) stop_listeners: CachePadded<Waiters>,
    /// Ends tasks at their deadlines. Each pool has its own, so that one pool's slow failure handler
    /// delays no other's deadlines.
    pub(crate) timer: Arc<Timer>,
}

impl Pool {
    pub(crate) fn new(name: &str, config: Config, limits: Limits, hooks: Hooks) -> Arc<Self> {
        let slots = match (&config.kind, config.queue) {
            (Kind::Tokio(_), _) => limits.max as u64,
            (_, Capacity::Bounded(slots)) => slots as u64,
            (_, Capacity::Unbounded) => u64::MAX,
        };
        let places = usize::try_from(slots)
            .unwrap_or(usize::MAX)
            .saturating_add(limits.max);
        let pool = directory::register(|id| Self {
            id,
            name: name.into(),
            config,
            hooks,
            stopping: AtomicBool::new(false),
            rest_waiters: AtomicUsize::new(0),
            threads: AtomicUsize::new(0),
            permits: permits::Permits::new(slots),
            queue: queue::Queue::new(places),
            idle: idle::Idle::new().into(),
            workers: Mutex::new(workers::Workers::new(limits)).into(),
            counters: counters::Counters::default(),
            thread_exited: Condvar::new(),
            exit: exit::ExitState::default(),
            runtimes: CachePadded::default(),
            room_queue: room_queue::RoomQueue::new().into(),
            progress: Waiters::new().into(),
            stop_listeners: Waiters::new().into(),
            timer: Arc::default(),
        });
        pool.exit.claim_for_this_process();
        pool.publish(&lock(&pool.workers));
        pool
    }
}
