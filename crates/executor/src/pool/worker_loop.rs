//! What a worker thread does: pop a job, run it, and search or sleep when there is none.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::job::{Holding, Job, RunContext};
use super::workers::WorkerState;
use super::{Pool, current};
use crate::hooks::Route;
use crate::sync::spin::AdaptiveSpin;
use crate::sync::{Condvar, Mutex, lock, wait};

/// A one-shot channel to a thread that was started for one task. The thread starts during
/// admission, before the task's job exists, and waits here for it.
pub(crate) struct FirstJob {
    /// Why the thread was started.
    pub(crate) route: Route,
    message: Mutex<Option<Option<Job>>>,
    condvar: Condvar,
}

impl FirstJob {
    pub(super) fn new(route: Route) -> Arc<Self> {
        Arc::new(Self {
            route,
            message: Mutex::new(None),
            condvar: Condvar::new(),
        })
    }

    /// `None` tells the thread not to wait, because its task will come through the queue.
    pub(crate) fn send(&self, job: Option<Job>) {
        *lock(&self.message) = Some(job);
        self.condvar.notify_one();
    }

    fn receive(&self) -> Option<Job> {
        let mut message = lock(&self.message);
        loop {
            match message.take() {
                Some(job) => return job,
                None => message = wait(&self.condvar, message, None),
            }
        }
    }
}

/// Returns when the worker has retired.
pub(super) fn run(pool: &Arc<Pool>, worker: &Arc<WorkerState>, first_job: Option<Arc<FirstJob>>) {
    current::set_worker_pool(Some(pool.id));
    scopeguard::defer!(current::set_worker_pool(None));
    let context = RunContext {
        pool,
        counters: &worker.counters,
        holding: Cell::new(Holding::Worker),
    };
    if let Some(job) = first_job.and_then(|first_job| first_job.receive()) {
        job.run(&context);
    }
    let spin = AdaptiveSpin::for_idle_worker();
    while context.holding.get() == Holding::Worker {
        if let Some(job) = pool.queue.try_pop() {
            spin.count_hit();
            job.run(&context);
        } else if let Some(job) = search(pool, worker, &spin) {
            job.run(&context);
        } else {
            return;
        }
    }
}

/// Waits for a job, as the worker's half of the wake-up protocol in [`super::idle`]. `None` if the
/// worker retired instead.
fn search(pool: &Pool, worker: &Arc<WorkerState>, spin: &AdaptiveSpin) -> Option<Job> {
    pool.idle.start_searching();

    let sleep = |_| {
        let idle_since = Instant::now();
        while pool.sleep(worker, idle_since) {
            if let Some(job) = pool.queue.pop() {
                return Some(job);
            }
        }
        None
    };
    let job = spin.after_miss(Duration::MAX, || pool.queue.try_pop(), sleep)?;
    // Submitters woke nobody while this worker was searching, and the job that it found may block
    // for ever. So if it was the last searcher and jobs remain, it must wake a sleeper for them.
    if pool.idle.stop_searching() && !pool.queue.is_empty() {
        pool.wake_one();
    }
    Some(job)
}
