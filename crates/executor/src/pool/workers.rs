//! Starts, retires and joins the pool's threads, all under one lock.
//!
//! A worker leaves in three steps. It *retires* when it stops counting towards the pool's size and
//! takes no more jobs. Its thread has *exited* once its thread-local destructors have run; those
//! are the user's code, and may take long. Last, it is *joined*, by the next thread that exits or
//! by a caller that waits for termination or rest.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

use super::counters::{RunCounters, RunTotals};
use super::permits::PoolSize;
use super::settings::{Limits, SettingsError};
use super::worker_loop::{self, FirstJob};
use super::{Kind, Pool, current};
use crate::sync::panic::contain;
use crate::sync::{AtomicBool, Condvar, MutexGuard, lock, thread, wait, with_exit_hook};

/// The longest that starting a thread waits for retired ones to exit. It has a limit because their
/// thread-local destructors are the user's code, and may be waiting for the submitter.
const MAX_EXIT_WAIT: Duration = Duration::from_millis(50);

/// What a worker shares with the pool.
pub(super) struct WorkerState {
    pub(super) name: String,
    pub(super) counters: CachePadded<RunCounters>,
    /// Whether it is in `Workers::sleepers`. This and the condvar are used only under the lock on
    /// [`Workers`].
    pub(super) asleep: AtomicBool,
    pub(super) condvar: Condvar,
}

pub(super) struct Sleeper {
    pub(super) worker: Arc<WorkerState>,
    pub(super) idle_since: Instant,
}

pub(super) struct WorkerThread {
    pub(super) worker: Arc<WorkerState>,
    thread: thread::JoinHandle<()>,
}

/// The state behind the pool's main lock.
pub(super) struct Workers {
    pub(super) limits: Limits,
    /// As in the JDK, a change of limits starts every idle worker's keep-alive afresh.
    limits_changed: Instant,
    /// How many workers have not retired. Each adds one permit to the pool.
    pub(super) threads: usize,
    pub(super) peak_threads: usize,
    /// How many threads were ever started. It numbers them.
    spawned: u64,
    /// The threads that have not exited, by number. This includes retired workers.
    pub(super) live_threads: BTreeMap<u64, WorkerThread>,
    /// In the order in which they fell asleep.
    pub(super) sleepers: VecDeque<Sleeper>,
    /// Threads that have exited and are not joined yet. They run no more user code, so joining them
    /// is brief.
    exited: Vec<thread::JoinHandle<()>>,
    joins_under_way: usize,
    /// The counts of the tasks that exited threads ran.
    pub(super) exited_totals: RunTotals,
    /// How many tasks got a new thread. They took no permit from the semaphore, so the count of
    /// submissions must add them.
    pub(super) first_jobs: u64,
    /// How many permits retiring workers took. The count of submissions must subtract them.
    pub(super) retired_permits: u64,
    pub(super) terminated: bool,
}

impl Workers {
    pub(super) fn new(limits: Limits) -> Self {
        Self {
            limits,
            limits_changed: Instant::now(),
            threads: 0,
            peak_threads: 0,
            spawned: 0,
            live_threads: BTreeMap::new(),
            sleepers: VecDeque::new(),
            exited: Vec::new(),
            joins_under_way: 0,
            exited_totals: RunTotals::default(),
            first_jobs: 0,
            retired_permits: 0,
            terminated: false,
        }
    }

    /// When the keep-alive of a worker that has been idle since then runs out. `None` if it never
    /// does.
    pub(super) fn expiry(&self, idle_since: Instant) -> Option<Instant> {
        let may_expire = self.limits.core_timeout || self.threads > self.limits.core;
        idle_since
            .max(self.limits_changed)
            .checked_add(self.limits.keep_alive)
            .filter(|_| may_expire)
    }

    /// Makes every sleeper check again whether and when to retire. Each stays a sleeper, and does
    /// not look at the queue.
    pub(super) fn notify_sleepers(&self) {
        self.sleepers
            .iter()
            .for_each(|sleeper| sleeper.worker.condvar.notify_one());
    }

    pub(super) fn retired_are_joined(&self) -> bool {
        self.live_threads.len() == self.threads
            && self.exited.is_empty()
            && self.joins_under_way == 0
    }
}

impl Pool {
    fn size(&self, limits: &Limits, threads: usize) -> PoolSize {
        match self.config.kind {
            Kind::Tokio(_) => PoolSize::AtMax,
            // With a core of 0 and no thread, the JDK queues the task and then starts one thread.
            // Treating the core as 1 has the same result.
            _ if threads < limits.core.max(1) => PoolSize::BelowCore,
            _ if threads < limits.max => PoolSize::BelowMax,
            _ => PoolSize::AtMax,
        }
    }

    /// Whether a free worker must retire even if jobs are in the queue.
    fn has_excess_workers(&self, workers: &Workers) -> bool {
        workers.threads > workers.limits.max || matches!(self.config.kind, Kind::ThreadPerTask)
    }

    /// Copies what submitters and workers read without the lock. Call it after each change to the
    /// number of threads, the limits or the shutdown.
    pub(super) fn publish(&self, workers: &Workers) {
        self.threads.store(workers.threads, Relaxed);
        self.permits
            .set_size(self.size(&workers.limits, workers.threads));
        self.permits
            .set_shrinking(self.is_shut_down() || self.has_excess_workers(workers));
    }

    /// Takes the lock in order to start a thread. A worker's place is free as soon as it retires,
    /// before its thread has exited, so such threads could pile up. If there are more than `max` of
    /// them, this first waits for some to exit.
    pub(super) fn lock_for_new_thread(&self) -> MutexGuard<'_, Workers> {
        let mut workers = lock(&self.workers);
        let deadline = Instant::now() + MAX_EXIT_WAIT;
        while workers.live_threads.len() - workers.threads > workers.limits.max
            && Instant::now() < deadline
        {
            workers = wait(&self.thread_exited, workers, Some(deadline));
        }
        workers
    }

    /// Starts a worker, which adds a permit to the pool. Its first job holds that permit; without
    /// one, the permit is free at once.
    pub(super) fn spawn_worker(
        self: &Arc<Self>,
        workers: &mut Workers,
        first_job: Option<Arc<FirstJob>>,
    ) -> io::Result<()> {
        let number = workers.spawned + 1;
        let name = format!("{}{number}", self.config.thread_prefix);
        let mut builder = thread::Builder::new().name(name.clone());
        if let Some(bytes) = self.config.stack_size {
            builder = builder.stack_size(bytes);
        }
        let worker = Arc::new(WorkerState {
            name,
            counters: CachePadded::default(),
            asleep: AtomicBool::new(false),
            condvar: Condvar::new(),
        });
        self.exit.claim_for_this_process();
        let starts_idle = first_job.is_none();
        let thread = builder.spawn({
            let (pool, worker) = (Arc::clone(self), Arc::clone(&worker));
            move || {
                let pool_at_exit = Arc::clone(&pool);
                with_exit_hook(
                    move || current::in_pool(&pool, || worker_loop::run(&pool, &worker, first_job)),
                    move || {
                        pool_at_exit.on_thread_exit(number);
                        // The last reference to the pool drops the user's hooks. This runs in a
                        // thread-local destructor, where a panic would abort the process.
                        contain(|| drop(pool_at_exit));
                    },
                );
            }
        })?;
        workers
            .live_threads
            .insert(number, WorkerThread { worker, thread });
        workers.spawned = number;
        workers.threads += 1;
        workers.peak_threads = workers.peak_threads.max(workers.threads);
        if starts_idle {
            self.permits.grant();
        } else {
            workers.first_jobs += 1;
        }
        if workers.threads - 1 == workers.limits.core {
            // The pool has just grown past its core size, so sleepers now need a deadline.
            workers.notify_sleepers();
        }
        self.publish(workers);
        Ok(())
    }

    /// Starts at most `limit` idle workers, up to the core size, and returns how many it started.
    fn spawn_core_workers(self: &Arc<Self>, workers: &mut Workers, limit: usize) -> usize {
        let wanted = workers.limits.core.saturating_sub(workers.threads);
        (0..wanted.min(limit))
            .take_while(|_| self.spawn_worker(workers, None).is_ok())
            .count()
    }

    pub(crate) fn prestart(self: &Arc<Self>, limit: usize) -> usize {
        let mut workers = lock(&self.workers);
        if self.is_shut_down() {
            0
        } else {
            self.spawn_core_workers(&mut workers, limit)
        }
    }

    pub(crate) fn change_limits(
        self: &Arc<Self>,
        change: impl FnOnce(Limits) -> Limits,
    ) -> Result<(), SettingsError> {
        if !matches!(self.config.kind, Kind::Pool) {
            return Err(SettingsError::NotAPool);
        }
        let mut workers = lock(&self.workers);
        let old = workers.limits;
        workers.limits = change(old).checked()?;
        if workers.limits != old {
            workers.limits_changed = Instant::now();
        }
        self.publish(&workers);
        // As in the JDK: one thread for each filled queue slot, and no more than the core grew by.
        let (growth, (_, queue_len)) = (
            workers.limits.core.saturating_sub(old.core),
            self.occupancy(workers.threads),
        );
        self.spawn_core_workers(&mut workers, growth.min(queue_len));
        workers.notify_sleepers();
        drop(workers);
        self.offer_room();
        self.progress.wake_all();
        Ok(())
    }

    /// Whether a worker that has been idle since then should retire, provided that no task needs
    /// it.
    pub(super) fn should_retire(&self, workers: &Workers, idle_since: Instant) -> bool {
        let expired = || {
            workers
                .expiry(idle_since)
                .is_some_and(|expiry| expiry <= Instant::now())
        };
        self.is_shut_down() || self.has_excess_workers(workers) || expired()
    }

    /// Retires a sleeping worker. False if a task or a room still needs it.
    pub(super) fn retire_idle(&self, workers: &mut Workers) -> bool {
        let retires = self
            .permits
            .take_for_retirement(self.size(&workers.limits, workers.threads - 1));
        if retires {
            workers.retired_permits += 1;
            workers.threads -= 1;
            self.publish(workers);
        }
        retires
    }

    /// Returns the permit of a task that has just ended on a worker. False if the worker retired
    /// instead.
    #[inline]
    pub(super) fn return_permit_or_retire(&self) -> bool {
        if self.permits.is_shrinking() && self.retire_busy() {
            return false;
        }
        self.return_permit();
        true
    }

    /// Retires a worker that has just ended a task, if the pool is too large, or is shut down and
    /// the other workers are enough for the remaining tasks. The task's permit is not returned: it
    /// leaves the pool with the worker.
    #[cold]
    fn retire_busy(&self) -> bool {
        let mut workers = lock(&self.workers);
        let drained = self.is_shut_down() && self.permits.held(workers.threads) <= workers.threads;
        let retires = drained || self.has_excess_workers(&workers);
        if retires {
            current::set_worker_pool(None);
            workers.threads -= 1;
            self.publish(&workers);
            drop(workers);
            self.offer_room();
        }
        retires
    }

    /// The last thing that a worker's thread does, after the user's thread-local destructors.
    fn on_thread_exit(&self, number: u64) {
        // Join the threads that exited earlier before offering this one to be joined. In the other
        // order, a thread could join one that is itself still joining, and that chain of waiting
        // threads could grow without limit.
        self.join_exited();
        let mut workers = lock(&self.workers);
        let Some(WorkerThread { worker, thread }) = workers.live_threads.remove(&number) else {
            return;
        };
        workers.exited_totals += worker.counters.read();
        workers.exited.push(thread);
        drop(workers);
        self.thread_exited.notify_all();
        self.progress.wake_all();
    }

    pub(super) fn join_exited(&self) {
        let mut workers = lock(&self.workers);
        let exited = std::mem::take(&mut workers.exited);
        if exited.is_empty() {
            return;
        }
        workers.joins_under_way += 1;
        drop(workers);
        exited.into_iter().for_each(|thread| _ = thread.join());
        lock(&self.workers).joins_under_way -= 1;
        self.progress.wake_all();
    }
}
