//! Counts and times requests and tasks, in memory that depends on neither their number nor that of the threads.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use super::histogram::TimeHistogram;

/// Threads are spread over this many sets of totals, so that they seldom wait for a lock.
const SHARDS: usize = 4;

/// Why a request or a task did not get through.
#[derive(Debug)]
pub enum WorkError {
    ConnectionTimeout,
    Database(task_postgres::Error),
    /// It gave up because the run was stopped.
    Stopped,
}

impl From<task_postgres::Error> for WorkError {
    fn from(error: task_postgres::Error) -> Self {
        Self::Database(error)
    }
}

/// What the time of one task or request went on, or that of many together.
#[derive(Debug, Default, Clone, Copy)]
pub struct Spent {
    pub count: u64,
    pub total: Duration,
    pub connection_wait: Duration,
    pub connection_held: Duration,
    pub cpu_used: Duration,
    /// It was ready to use a processor, and had none.
    pub cpu_wait: Duration,
}

impl Spent {
    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.total += other.total;
        self.connection_wait += other.connection_wait;
        self.connection_held += other.connection_held;
        self.cpu_used += other.cpu_used;
        self.cpu_wait += other.cpu_wait;
    }

    fn of_one(self, total: Duration) -> Self {
        Self {
            count: 1,
            total,
            ..self
        }
    }
}

/// Counts, and sums of times.
#[derive(Debug, Default, Clone, Copy)]
pub struct Sums {
    pub rejected: u64,
    pub failed: u64,
    /// They are among the failed.
    pub connection_timeouts: u64,
    /// Callers that wait for a task that was discarded.
    pub stranded_callers: u64,
    pub completed: Spent,
    /// Every task that started, however it ended.
    pub tasks: Spent,
    pub requests: Spent,
    /// From the arrival until a caller has the request.
    pub caller_wait: Duration,
    /// From then until the task starts, which includes any wait of the request's for a connection.
    pub start_wait: Duration,
}

#[derive(Default)]
pub struct Totals {
    pub sums: Sums,
    pub wait: TimeHistogram,
    pub run: TimeHistogram,
    pub latency: TimeHistogram,
    pub connection_wait: TimeHistogram,
}

impl Totals {
    fn add(&mut self, other: &Self) {
        let (sums, more) = (&mut self.sums, other.sums);
        sums.rejected += more.rejected;
        sums.failed += more.failed;
        sums.connection_timeouts += more.connection_timeouts;
        sums.stranded_callers += more.stranded_callers;
        sums.completed.add(more.completed);
        sums.tasks.add(more.tasks);
        sums.requests.add(more.requests);
        sums.caller_wait += more.caller_wait;
        sums.start_wait += more.start_wait;
        self.wait.add(&other.wait);
        self.run.add(&other.run);
        self.latency.add(&other.latency);
        self.connection_wait.add(&other.connection_wait);
    }

    fn record_connection_wait(&mut self, spent: &Spent) {
        if !(spent.connection_wait + spent.connection_held).is_zero() {
            self.connection_wait.record(spent.connection_wait);
        }
    }
}

#[derive(Default)]
pub struct Meter {
    shards: [Mutex<Totals>; SHARDS],
    is_abandoning: AtomicBool,
    first_failure: OnceLock<String>,
    connect_failure: OnceLock<String>,
}

impl Meter {
    fn shard(&self) -> MutexGuard<'_, Totals> {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static SHARD: usize = THREADS.fetch_add(1, Relaxed) % SHARDS);
        let shard = SHARD.with(|shard| &self.shards[*shard]);
        shard.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// From now on, a task that is dropped unstarted counts with its wait so far. Leaving out the
    /// longest waits would flatter the percentiles.
    pub fn expect_abandonment(&self) {
        self.is_abandoning.store(true, SeqCst);
    }

    pub fn first_failure(&self) -> Option<String> {
        self.first_failure.get().cloned()
    }

    /// The first failure to open a connection. That is a fault of the machine or the server, not of the pool.
    pub fn connect_failure(&self) -> Option<&String> {
        self.connect_failure.get()
    }

    pub fn total(&self) -> Totals {
        let mut total = Totals::default();
        for shard in &self.shards {
            total.add(&shard.lock().unwrap_or_else(PoisonError::into_inner));
        }
        total
    }

    pub fn reject(&self) {
        self.shard().sums.rejected += 1;
    }

    pub fn strand_caller(&self) {
        self.shard().sums.stranded_callers += 1;
    }

    /// `unsubmitted` is what kept it from submitting its task, if anything did.
    pub fn end_request(
        &self,
        took: Duration,
        spent: Spent,
        unsubmitted: Option<(WorkError, Arrival)>,
    ) {
        let mut totals = self.shard();
        totals.sums.requests.add(spent.of_one(took));
        totals.record_connection_wait(&spent);
        if let Some((error, _)) = &unsubmitted {
            self.count_error(&mut totals.sums, error);
        }
        // Dropping the arrival takes the same lock.
        drop(totals);
    }

    fn count_error(&self, sums: &mut Sums, error: &WorkError) {
        match error {
            WorkError::Stopped => return,
            WorkError::ConnectionTimeout => sums.connection_timeouts += 1,
            WorkError::Database(error) => {
                self.first_failure.get_or_init(|| error.to_string());
                if let task_postgres::Error::Connect(cause) = error {
                    self.connect_failure.get_or_init(|| cause.to_string());
                }
            }
        }
        sums.failed += 1;
    }
}

/// A request whose task has not started. Its wait counts from when it was due, even if it was offered late.
pub struct Arrival {
    meter: Arc<Meter>,
    due: Instant,
    /// When its present stage began.
    since: Instant,
    stage: Stage,
    /// It decides the lengths of its task's steps.
    pub seed: u64,
}

#[derive(PartialEq)]
enum Stage {
    BeforeCaller,
    BeforeStart,
    Started,
}

pub struct Running(Arrival);

impl Arrival {
    pub fn new(meter: &Arc<Meter>, due: Instant, lag: Duration, seed: u64) -> Self {
        Self {
            meter: Arc::clone(meter),
            due,
            since: due + lag,
            stage: Stage::BeforeCaller,
            seed,
        }
    }

    pub fn reach_caller(mut self) -> Self {
        let now = Instant::now();
        self.meter.shard().sums.caller_wait += now - self.since;
        self.since = now;
        self.skip_caller()
    }

    pub fn skip_caller(mut self) -> Self {
        self.stage = Stage::BeforeStart;
        self
    }

    pub fn start(mut self) -> Running {
        let waited_since = std::mem::replace(&mut self.since, Instant::now());
        self.stage = Stage::Started;
        let mut totals = self.meter.shard();
        totals.sums.start_wait += self.since - waited_since;
        totals.wait.record(self.since - self.due);
        drop(totals);
        Running(self)
    }
}

impl Drop for Arrival {
    fn drop(&mut self) {
        if self.stage != Stage::Started && self.meter.is_abandoning.load(SeqCst) {
            let (now, mut totals) = (Instant::now(), self.meter.shard());
            totals.wait.record(now - self.due);
            totals.latency.record(now - self.due);
            match self.stage {
                Stage::BeforeCaller => totals.sums.caller_wait += now - self.since,
                _ => totals.sums.start_wait += now - self.since,
            }
        }
    }
}

impl Running {
    pub fn end(self, result: Result<(), WorkError>, spent: Spent) {
        let (Self(arrival), now) = (&self, Instant::now());
        let (spent, mut totals) = (spent.of_one(now - arrival.since), arrival.meter.shard());
        totals.sums.tasks.add(spent);
        totals.record_connection_wait(&spent);
        if matches!(result, Ok(()) | Err(WorkError::Stopped)) {
            totals.latency.record(now - arrival.due);
        }
        match result {
            Ok(()) => {
                totals.sums.completed.add(spent);
                totals.run.record(spent.total);
            }
            Err(error) => arrival.meter.count_error(&mut totals.sums, &error),
        }
    }
}
