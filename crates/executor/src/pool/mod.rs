//! What submitters and workers share.
//!
//! # The hot path
//!
//! **Submit** ([`admission`]). The caller takes one of the [`permits`], of which there is one for
//! each queue slot and one for each thread, and pushes its job on the one lock-free queue. No lock
//! is taken unless a thread must be started or woken.
//!
//! **Wake** ([`idle`]). After the push, the caller wakes a sleeping worker only if none is
//! searching the queue. The last searcher to find a job wakes the next if more remain, so no task
//! waits behind a blocked worker while another sleeps.
//!
//! **Complete** ([`worker`], [`crate::run`]). The worker runs the job, gives its permit back,
//! resolves the handle and pops again. With the queue empty it spins briefly if its last wait was
//! short ([`crate::spin`]), and then sleeps.
//!
//! Everything that changes the number of threads happens under one lock, in [`crew`].

mod admission;
mod counters;
mod crew;
mod directory;
mod idle;
mod lifecycle;
#[cfg(all(test, loom))]
mod loom_tests;
mod permits;
mod room_queue;
mod worker;

use std::sync::Arc;
use std::time::Duration;

use crossbeam_utils::CachePadded;

pub(crate) use admission::{Admission, Ticket};
pub(crate) use counters::Tally;
pub(crate) use directory::{PoolId, live_pools};
pub(crate) use worker::own_pool;

use crate::cells::job::Job;
use crate::context::Layer;
use crate::events::Observer;
use crate::exit::ExitState;
use crate::failure::Handler;
use crate::runtime_watch::RuntimeWatches;
use crate::settings::{Capacity, Limits, Policy};
use crate::sync::{AtomicBool, AtomicUsize, Condvar, Mutex, Queue, lock};
use crate::waiters::Waiters;

pub(crate) enum Kind {
    Pool,
    /// A pool with no core and no queue, whose workers retire after one task.
    ThreadPerTask,
    /// Permits alone: no thread of ours, and nothing in the queue.
    Tokio(tokio::runtime::Handle),
}

/// The settings that never change.
pub(crate) struct Blueprint {
    pub(crate) kind: Kind,
    pub(crate) queue: Capacity,
    pub(crate) policy: Policy,
    pub(crate) thread_prefix: String,
    pub(crate) stack_size: Option<usize>,
    pub(crate) exit_timeout: Duration,
}

/// The user's code that the pool calls, never under a lock.
pub(crate) struct Hooks {
    pub(crate) on_failure: Handler,
    pub(crate) decorators: Vec<Box<dyn Layer>>,
    pub(crate) observers: Vec<Observer>,
}

impl Hooks {
    #[inline]
    pub(crate) fn need_trace(&self) -> bool {
        !(self.decorators.is_empty() && self.observers.is_empty())
    }
}

/// The fields that are written often each have a cache line of their own.
pub(crate) struct Pool {
    pub(crate) id: PoolId,
    pub(crate) name: Arc<str>,
    pub(crate) blueprint: Blueprint,
    pub(crate) hooks: Hooks,
    stopping: AtomicBool,
    rest_watchers: AtomicUsize,
    /// A copy of the crew's count, so that a refusal can quote it without the lock.
    threads: AtomicUsize,
    permits: permits::Permits,
    queue: Queue<Job>,
    idle: CachePadded<idle::Idle>,
    crew: CachePadded<Mutex<crew::Crew>>,
    pub(crate) counters: counters::Counters,
    /// Signalled, with the crew's lock, when a retired worker's thread has finished.
    thread_exited: Condvar,
    pub(crate) exit: ExitState,
    pub(crate) runtimes: RuntimeWatches,
    room_queue: CachePadded<room_queue::RoomQueue>,
    /// Those who wait for rest or termination.
    pub(crate) progress: CachePadded<Waiters>,
    /// Bodies that await `stop_signal`, by task.
    pub(crate) stop_listeners: CachePadded<Waiters>,
}

impl Pool {
    pub(crate) fn new(name: &str, blueprint: Blueprint, limits: Limits, hooks: Hooks) -> Arc<Self> {
        let slots = match (&blueprint.kind, blueprint.queue) {
            (Kind::Tokio(_), _) => limits.max as u64,
            (_, Capacity::Bounded(slots)) => slots as u64,
            (_, Capacity::Unbounded) => u64::MAX,
        };
        let pool = directory::list(|id| Self {
            id,
            name: name.into(),
            blueprint,
            hooks,
            stopping: AtomicBool::new(false),
            rest_watchers: AtomicUsize::new(0),
            threads: AtomicUsize::new(0),
            permits: permits::Permits::new(slots),
            queue: Queue::new(),
            idle: idle::Idle::new().into(),
            crew: Mutex::new(crew::Crew::new(limits)).into(),
            counters: counters::Counters::default(),
            thread_exited: Condvar::new(),
            exit: ExitState::default(),
            runtimes: RuntimeWatches::default(),
            room_queue: room_queue::RoomQueue::new().into(),
            progress: Waiters::new().into(),
            stop_listeners: Waiters::new().into(),
        });
        pool.exit.claim_for_this_process();
        pool.publish(&lock(&pool.crew));
        pool
    }
}
