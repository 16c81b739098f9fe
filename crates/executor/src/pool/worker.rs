//! The life of a worker thread.

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::crew::Seat;
use super::{Pool, PoolId};
use crate::cells::job::Job;
use crate::events::Route;
use crate::run::{Place, Station};
use crate::spin::Patience;
use crate::sync::{Condvar, Mutex, lock, wait};

thread_local!(static OWN_POOL: Cell<Option<PoolId>> = const { Cell::new(None) });

/// The pool that counts this thread among its workers.
pub(crate) fn own_pool() -> Option<PoolId> {
    OWN_POOL.get()
}

pub(super) fn leave_pool() {
    OWN_POOL.set(None);
}

/// Carries a task to the thread that was started for it. With `None`, the task will come
/// through the queue.
pub(crate) struct FirstJob {
    /// Why the thread was started.
    pub(crate) route: Route,
    delivery: Mutex<Option<Option<Job>>>,
    bell: Condvar,
}

impl FirstJob {
    pub(super) fn new(route: Route) -> Arc<Self> {
        Arc::new(Self {
            route,
            delivery: Mutex::new(None),
            bell: Condvar::new(),
        })
    }

    pub(crate) fn deliver(&self, job: Option<Job>) {
        *lock(&self.delivery) = Some(job);
        self.bell.notify_one();
    }

    fn receive(&self) -> Option<Job> {
        let mut delivery = lock(&self.delivery);
        loop {
            match delivery.take() {
                Some(job) => return job,
                None => delivery = wait(&self.bell, delivery, None),
            }
        }
    }
}

pub(super) fn work(pool: &Arc<Pool>, seat: &Arc<Seat>, first_job: Option<Arc<FirstJob>>) {
    OWN_POOL.set(Some(pool.id));
    scopeguard::defer!(leave_pool());
    let mut station = Station {
        pool,
        tally: &seat.tally,
        place: Place::Worker,
    };
    if let Some(job) = first_job.and_then(|first_job| first_job.receive()) {
        job.run(&mut station);
    }
    let patience = Patience::new();
    while station.place == Place::Worker {
        if let Some(job) = pool.queue.pop() {
            patience.count_hit();
            job.run(&mut station);
        } else if let Some(job) = search(pool, seat, &patience) {
            job.run(&mut station);
        } else {
            return;
        }
    }
}

/// Waits for a job. `None` if the worker retired instead.
fn search(pool: &Pool, seat: &Arc<Seat>, patience: &Patience) -> Option<Job> {
    pool.idle.start_searching();

    let sleep = |_| {
        let idle_since = Instant::now();
        while pool.sleep(seat, idle_since) {
            if let Some(job) = pool.queue.pop() {
                return Some(job);
            }
        }
        None
    };
    let job = patience.after_miss(Duration::MAX, || pool.queue.pop(), sleep)?;
    // This job may block for ever, so the last searcher must not leave others unattended.
    if pool.idle.stop_searching() && !pool.queue.is_empty() {
        pool.wake_one();
    }
    Some(job)
}
