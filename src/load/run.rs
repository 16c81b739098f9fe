//! What was measured in one scenario.

use std::time::Duration;

use super::meter::Sums;
use super::{Percentiles, Scenario};

/// More lateness than this is no longer the timer's ordinary jitter.
const TOLERATED_LAG: Duration = Duration::from_millis(10);

/// Why the generator stopped offering tasks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum StopReason {
    /// Every arrival was offered.
    Finished,
    Interrupted,
    /// The generator was still behind when the drain ended.
    OutOfTime,
    /// The queue reached [`MAX_QUEUE_LEN`](super::MAX_QUEUE_LEN).
    TaskCap,
    /// The pool reached [`MAX_THREADS`](super::MAX_THREADS).
    ThreadCap,
    /// The operating system could not start a thread.
    NoThread,
    /// A connection was lost, and no other could be opened.
    NoConnection,
}

/// `offered` is the sum of `rejected`, `discarded`, `completed`, `failed` and `abandoned`.
#[derive(Debug)]
pub struct Run {
    pub scenario: Scenario,
    pub stop_reason: StopReason,
    /// Whether a signal arrived. If it came during the drain after a cap, `stop_reason` is the cap.
    pub is_interrupted: bool,
    /// How much of the schedule was offered.
    pub covered: Duration,
    /// The length of the run, including the drain.
    pub elapsed: Duration,
    pub offered: u64,
    pub rejected: u64,
    pub discarded: u64,
    pub completed: u64,
    pub failed: u64,
    /// Of requests and tasks. They are among the failed.
    pub connection_timeouts: u64,
    /// Queued or running when the run was stopped.
    pub abandoned: u64,
    pub ran_on_caller: u64,
    pub peak_threads: usize,
    pub peak_queue_len: u64,
    pub wait: Option<Percentiles>,
    pub run: Option<Percentiles>,
    pub connection_wait: Option<Percentiles>,
    /// From the arrival to the end of its task.
    pub latency: Option<Percentiles>,
    pub sums: Sums,
    /// How late the generator submitted the tasks.
    pub lag: Option<Percentiles>,
    /// If the run ended with arrivals still to offer, how late the next one was by then.
    pub overdue: Duration,
    pub first_failure: Option<String>,
    /// Why a connection that was lost could not be replaced.
    pub connect_failure: Option<String>,
}

impl Run {
    /// Completions a second.
    pub fn throughput(&self) -> f64 {
        self.completed as f64 / self.elapsed.as_secs_f64()
    }

    pub fn share(&self, count: u64) -> f64 {
        count as f64 / self.offered.max(1) as f64
    }

    /// Those that the application turned away: the pool rejected or discarded the task, or no
    /// connection came in time.
    pub fn refused(&self) -> u64 {
        self.rejected + self.discarded + self.connection_timeouts
    }

    pub fn refused_share(&self) -> f64 {
        self.share(self.refused())
    }

    /// How far the generator fell behind its schedule, if that is enough to matter.
    pub fn fell_behind(&self) -> Option<Duration> {
        let (p99, max) = self.lag.map(|lag| (lag.p99, lag.max)).unwrap_or_default();
        (p99.max(self.overdue) > TOLERATED_LAG).then(|| max.max(self.overdue))
    }

    /// Whether some waits were cut off, so that the true percentiles may be higher.
    pub fn is_censored(&self) -> bool {
        self.abandoned > 0 || self.overdue > TOLERATED_LAG
    }
}
