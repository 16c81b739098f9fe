//! The threads: hiring, retiring and joining them, all under one lock.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

use super::counters::{Tally, Totals};
use super::permits::Staffing;
use super::worker::{self, FirstJob};
use super::{Kind, Pool};
use crate::panic::contain;
use crate::settings::{Limits, SettingsError};
use crate::stop;
use crate::sync::{AtomicBool, Condvar, MutexGuard, lock, thread, wait, with_epilogue};

/// The longest that starting a thread waits for retired ones to exit. It has a limit because their
/// thread-local destructors are the user's code, and may be waiting for the submitter.
const MAX_EXIT_WAIT: Duration = Duration::from_millis(50);

/// What a worker shares with the pool.
pub(super) struct Seat {
    pub(super) name: String,
    pub(super) tally: CachePadded<Tally>,
    /// Whether it is among the sleepers. Used only under the crew's lock, as is the bell.
    pub(super) asleep: AtomicBool,
    pub(super) bell: Condvar,
}

pub(super) struct Sleeper {
    pub(super) seat: Arc<Seat>,
    pub(super) idle_since: Instant,
}

pub(super) struct Member {
    pub(super) seat: Arc<Seat>,
    thread: thread::JoinHandle<()>,
}

pub(super) struct Crew {
    pub(super) limits: Limits,
    /// As in the JDK, a change of limits starts every idle worker's keep-alive afresh.
    limits_changed: Instant,
    /// Workers that have not retired. Each contributes a permit.
    pub(super) threads: usize,
    pub(super) peak_threads: usize,
    hired: u64,
    /// Workers by number, until their thread-local destructors have run.
    pub(super) members: BTreeMap<u64, Member>,
    pub(super) sleepers: VecDeque<Sleeper>,
    /// Threads that have nothing left to do or to wait for, so that joining them is brief.
    departed: Vec<thread::JoinHandle<()>>,
    joins_under_way: usize,
    pub(super) departed_totals: Totals,
    /// Tasks that came with a thread, and so took no permit.
    pub(super) first_jobs: u64,
    /// Permits taken by retiring workers, and so by no task.
    pub(super) retired_permits: u64,
    pub(super) terminated: bool,
}

impl Crew {
    pub(super) fn new(limits: Limits) -> Self {
        Self {
            limits,
            limits_changed: Instant::now(),
            threads: 0,
            peak_threads: 0,
            hired: 0,
            members: BTreeMap::new(),
            sleepers: VecDeque::new(),
            departed: Vec::new(),
            joins_under_way: 0,
            departed_totals: Totals::default(),
            first_jobs: 0,
            retired_permits: 0,
            terminated: false,
        }
    }

    /// When a worker idle since then expires, if it can.
    pub(super) fn expiry(&self, idle_since: Instant) -> Option<Instant> {
        let expendable = self.limits.core_timeout || self.threads > self.limits.core;
        idle_since
            .max(self.limits_changed)
            .checked_add(self.limits.keep_alive)
            .filter(|_| expendable)
    }

    /// Makes every sleeper reconsider its deadline, without making it a searcher.
    pub(super) fn rouse_sleepers(&self) {
        self.sleepers
            .iter()
            .for_each(|sleeper| sleeper.seat.bell.notify_one());
    }

    pub(super) fn retired_are_joined(&self) -> bool {
        self.members.len() == self.threads && self.departed.is_empty() && self.joins_under_way == 0
    }
}

impl Pool {
    fn staffing(&self, limits: &Limits, threads: usize) -> Staffing {
        match self.blueprint.kind {
            Kind::Tokio(_) => Staffing::AtMax,
            // With a core of 0 the JDK queues the task and starts one thread: the same at rest.
            _ if threads < limits.core.max(1) => Staffing::BelowCore,
            _ if threads < limits.max => Staffing::Between,
            _ => Staffing::AtMax,
        }
    }

    /// Whether a free worker must go, whatever is queued.
    fn is_overstaffed(&self, crew: &Crew) -> bool {
        crew.threads > crew.limits.max || matches!(self.blueprint.kind, Kind::ThreadPerTask)
    }

    /// Copies the crew's state to where it is read without the lock.
    pub(super) fn publish(&self, crew: &Crew) {
        self.threads.store(crew.threads, Relaxed);
        self.permits
            .set_staffing(self.staffing(&crew.limits, crew.threads));
        self.permits
            .set_shrinking(self.is_shut_down() || self.is_overstaffed(crew));
    }

    /// Locks the crew in order to start a thread. A retired worker's place is free before its thread
    /// has exited, so this first waits for those threads if there are too many of them.
    pub(super) fn lock_for_new_thread(&self) -> MutexGuard<'_, Crew> {
        let mut crew = lock(&self.crew);
        let deadline = Instant::now() + MAX_EXIT_WAIT;
        while crew.members.len() - crew.threads > crew.limits.max && Instant::now() < deadline {
            crew = wait(&self.thread_exited, crew, Some(deadline));
        }
        crew
    }

    /// Starts a worker. Its permit goes to its first job, or is free at once if it has none.
    pub(super) fn hire(
        self: &Arc<Self>,
        crew: &mut Crew,
        first_job: Option<Arc<FirstJob>>,
    ) -> io::Result<()> {
        let number = crew.hired + 1;
        let name = format!("{}{number}", self.blueprint.thread_prefix);
        let mut builder = thread::Builder::new().name(name.clone());
        if let Some(bytes) = self.blueprint.stack_size {
            builder = builder.stack_size(bytes);
        }
        let seat = Arc::new(Seat {
            name,
            tally: CachePadded::default(),
            asleep: AtomicBool::new(false),
            bell: Condvar::new(),
        });
        self.exit.claim_for_this_process();
        let starts_idle = first_job.is_none();
        let thread = builder.spawn({
            let (pool, seat) = (Arc::clone(self), Arc::clone(&seat));
            move || {
                let leaving = Arc::clone(&pool);
                with_epilogue(
                    move || stop::in_pool(&pool, || worker::work(&pool, &seat, first_job)),
                    move || {
                        leaving.depart(number);
                        // The user's hooks may go with it, and a panic here would abort the process.
                        contain(|| drop(leaving));
                    },
                );
            }
        })?;
        crew.members.insert(number, Member { seat, thread });
        crew.hired = number;
        crew.threads += 1;
        crew.peak_threads = crew.peak_threads.max(crew.threads);
        if starts_idle {
            self.permits.grant();
        } else {
            crew.first_jobs += 1;
        }
        if crew.threads - 1 == crew.limits.core {
            // Those who fell asleep at the core size have no deadline yet.
            crew.rouse_sleepers();
        }
        self.publish(crew);
        Ok(())
    }

    /// Starts at most `most` idle threads, up to the core size.
    fn hire_core(self: &Arc<Self>, crew: &mut Crew, most: usize) -> usize {
        let wanted = crew.limits.core.saturating_sub(crew.threads);
        (0..wanted.min(most))
            .take_while(|_| self.hire(crew, None).is_ok())
            .count()
    }

    pub(crate) fn prestart(self: &Arc<Self>, most: usize) -> usize {
        let mut crew = lock(&self.crew);
        if self.is_shut_down() {
            0
        } else {
            self.hire_core(&mut crew, most)
        }
    }

    pub(crate) fn change_limits(
        self: &Arc<Self>,
        change: impl FnOnce(Limits) -> Limits,
    ) -> Result<(), SettingsError> {
        if !matches!(self.blueprint.kind, Kind::Pool) {
            return Err(SettingsError::NotAPool);
        }
        let mut crew = lock(&self.crew);
        let old = crew.limits;
        crew.limits = change(old).checked()?;
        if crew.limits != old {
            crew.limits_changed = Instant::now();
        }
        self.publish(&crew);
        // As in the JDK: one thread for each queued task, and no more than the core grew by.
        let (growth, (_, queue_len)) = (
            crew.limits.core.saturating_sub(old.core),
            self.occupancy(crew.threads),
        );
        self.hire_core(&mut crew, growth.min(queue_len));
        crew.rouse_sleepers();
        drop(crew);
        self.offer_room();
        self.progress.wake_all();
        Ok(())
    }

    /// Whether a worker idle since then should exit, unless a task has reserved it.
    pub(super) fn is_due(&self, crew: &Crew, idle_since: Instant) -> bool {
        let expired = || {
            crew.expiry(idle_since)
                .is_some_and(|expiry| expiry <= Instant::now())
        };
        self.is_shut_down() || self.is_overstaffed(crew) || expired()
    }

    pub(super) fn retire_idle(&self, crew: &mut Crew) -> bool {
        let retires = self
            .permits
            .take_for_retirement(self.staffing(&crew.limits, crew.threads - 1));
        if retires {
            crew.retired_permits += 1;
            crew.threads -= 1;
            self.publish(crew);
        }
        retires
    }

    /// Frees a worker that has ended a task. False if it retired instead.
    #[inline]
    pub(crate) fn free_worker(&self) -> bool {
        if self.permits.is_shrinking() && self.retire_busy() {
            return false;
        }
        self.give_back_permit();
        true
    }

    /// Retires a worker together with the permit of the task that it has just ended.
    #[cold]
    fn retire_busy(&self) -> bool {
        let mut crew = lock(&self.crew);
        let drained = self.is_shut_down() && self.permits.held(crew.threads) <= crew.threads;
        let retires = drained || self.is_overstaffed(&crew);
        if retires {
            worker::leave_pool();
            crew.threads -= 1;
            self.publish(&crew);
            drop(crew);
            self.offer_room();
        }
        retires
    }

    /// A worker's last act, after its thread-local destructors. A join from here on is brief.
    fn depart(&self, number: u64) {
        // Join the others before becoming joinable. The other way round, each thread would wait
        // for one that is itself waiting, and that chain grows faster than it unwinds.
        self.join_departed();
        let mut crew = lock(&self.crew);
        let Some(Member { seat, thread }) = crew.members.remove(&number) else {
            return;
        };
        crew.departed_totals += seat.tally.read();
        crew.departed.push(thread);
        drop(crew);
        self.thread_exited.notify_all();
        self.progress.wake_all();
    }

    pub(super) fn join_departed(&self) {
        let mut crew = lock(&self.crew);
        let departed = std::mem::take(&mut crew.departed);
        if departed.is_empty() {
            return;
        }
        crew.joins_under_way += 1;
        drop(crew);
        departed.into_iter().for_each(|thread| _ = thread.join());
        lock(&self.crew).joins_under_way -= 1;
        self.progress.wake_all();
    }
}
