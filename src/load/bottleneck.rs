//! What held a run up, judged by where its time went, and the capacity that follows.

use std::num::NonZeroUsize;
use std::time::Duration;

use bounded_executor::Capacity;

use super::meter::Spent;
use super::work::Kind;
use super::{MAX_VIRTUAL_THREADS, Run, StopReason, Threads};

/// A mean wait below this is the machine's noise, however short the work is.
const NEGLIGIBLE_WAIT: Duration = Duration::from_millis(5);
/// With less than this, handing a task over costs about as much as the task, and no capacity follows.
const SHORTEST_USE: Duration = Duration::from_micros(100);
/// With a larger share failed or unfinished, the rest says too little to call a run healthy.
const TOLERATED_LOSS: f64 = 0.01;
/// A resource is the cause if this share of the tasks' time went on waiting for it…
const TELLING_WAIT: f64 = 0.15;
/// …or if the traffic needs this share of all that it can give.
const NEARLY_FULL: f64 = 0.9;

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Bottleneck {
    None,
    Threads,
    Connections,
    Callers,
    Cpu,
    /// The run does not show it. In JSON this is null.
    #[serde(untagged)]
    Undecided,
}

/// So many of a resource, of which each request takes one for so long.
#[derive(Debug, Clone, Copy)]
pub struct Supply {
    pub resource: Bottleneck,
    pub count: usize,
    pub each: Duration,
}

impl Supply {
    /// Requests a second.
    pub fn capacity(&self) -> f64 {
        self.count as f64 / self.each.as_secs_f64()
    }
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

fn mean(spent: Spent, part: fn(Spent) -> Duration) -> Duration {
    part(spent).div_f64(spent.count.max(1) as f64)
}

/// The time that was not spent waiting for a connection or a processor.
fn working(spent: Spent) -> Duration {
    spent
        .total
        .saturating_sub(spent.connection_wait + spent.cpu_wait)
}

impl Run {
    /// `None` if the traffic does not use the resource, it has no limit, or too little was measured.
    pub fn supply(&self, resource: Bottleneck) -> Option<Supply> {
        let (scenario, done, requests) = (&self.scenario, self.sums.completed, self.sums.requests);
        let held = |spent| mean(spent, |spent| spent.connection_held);
        // A request that timed out held no connection, so it says nothing about how long one is held.
        let served = Spent {
            count: requests.count.saturating_sub(self.connection_timeouts),
            ..requests
        };
        let (count, each) = match resource {
            Bottleneck::None | Bottleneck::Undecided => return None,
            Bottleneck::Threads => (self.usable_threads(), mean(done, working)),
            Bottleneck::Connections => (scenario.connections?, held(done) + held(served)),
            Bottleneck::Callers => (
                scenario.traffic.callers,
                mean(requests, |spent| spent.total),
            ),
            Bottleneck::Cpu => (cores(), mean(done, |spent| spent.cpu_used)),
        };
        (done.count > 0 && each >= SHORTEST_USE && count <= MAX_VIRTUAL_THREADS).then_some(Supply {
            resource,
            count,
            each,
        })
    }

    /// Whether the pool could have more threads, and has not started them because its queue has room.
    pub fn stays_at_core(&self) -> bool {
        let pool = &self.scenario.pool;
        pool.threads == Threads::Pool
            && pool.queue != Capacity::Bounded(0)
            && pool.max > pool.core.max(1)
            && self.peak_threads <= pool.core.max(1)
    }

    fn usable_threads(&self) -> usize {
        let pool = &self.scenario.pool;
        if self.stays_at_core() {
            pool.core.max(1)
        } else {
            pool.max
        }
    }

    /// The resource that more traffic would exhaust first.
    pub fn scarcest(&self) -> Option<Supply> {
        let resources = [
            Bottleneck::Cpu,
            Bottleneck::Connections,
            Bottleneck::Threads,
            Bottleneck::Callers,
        ];
        let supplies = resources
            .into_iter()
            .filter_map(|resource| self.supply(resource));
        supplies.min_by(|one, other| one.capacity().total_cmp(&other.capacity()))
    }

    pub fn bottleneck(&self) -> Bottleneck {
        let sums = &self.sums;
        let (tasks, requests) = (sums.tasks, sums.requests);
        let connection_wait = tasks.connection_wait + requests.connection_wait;
        let queue_wait = sums.start_wait.saturating_sub(requests.connection_wait);
        let all_waits = sums.caller_wait + queue_wait + connection_wait + tasks.cpu_wait;
        let tolerated = NEGLIGIBLE_WAIT
            .max(mean(tasks, working) / 2)
            .mul_f64(self.offered as f64);
        let is_full = |resource, share: f64| {
            self.supply(resource)
                .is_some_and(|supply| self.scenario.rate >= share * supply.capacity())
        };
        if self.offered == 0 || self.stop_reason == StopReason::ThreadCap && self.refused() == 0 {
            return Bottleneck::Undecided;
        }
        let is_capped = self.stop_reason == StopReason::TaskCap;
        let is_overloaded = self
            .scarcest()
            .is_some_and(|supply| is_full(supply.resource, 1.0));
        if self.refused() + self.ran_on_caller == 0
            && all_waits <= tolerated
            && !is_capped
            && !is_overloaded
        {
            return match self.stop_reason {
                // If even the generator could not keep up, the machine is what ran out.
                StopReason::OutOfTime => Bottleneck::Cpu,
                _ if self.share(self.offered - self.completed) > TOLERATED_LOSS => {
                    Bottleneck::Undecided
                }
                _ => Bottleneck::None,
            };
        }

        // A task that waits for a connection or a processor keeps its thread, and a caller that waits for
        // the task keeps its own. So the cause is the last in that chain to be short.
        let is_telling =
            |wait: Duration| !wait.is_zero() && wait >= tasks.total.mul_f64(TELLING_WAIT);
        let is_used_up = |resource| {
            self.supply(resource)
                .is_some_and(|supply| self.throughput() >= NEARLY_FULL * supply.capacity())
        };
        let has_spare_threads = self
            .scenario
            .connections
            .is_some_and(|count| self.peak_threads + self.ran_on_caller as usize > count);
        let lacks_connections = self.connection_timeouts > 0
            || is_telling(connection_wait)
            || has_spare_threads && is_used_up(Bottleneck::Connections);
        // Callers that hold connections while their tasks are queued would use up any number of them.
        let waits_for_threads = self.scenario.traffic.caller_waits
            && !is_telling(tasks.connection_wait)
            && is_used_up(Bottleneck::Threads)
            && self.scenario.traffic.caller_in_transaction;
        if lacks_connections && !waits_for_threads {
            Bottleneck::Connections
        } else if is_telling(tasks.cpu_wait) && is_full(Bottleneck::Cpu, NEARLY_FULL / 2.0)
            || is_used_up(Bottleneck::Cpu)
        {
            Bottleneck::Cpu
        } else if sums.caller_wait > tolerated
            && (self.ran_on_caller + sums.stranded_callers > 0 || !is_telling(queue_wait))
        {
            Bottleneck::Callers
        } else {
            Bottleneck::Threads
        }
    }

    /// Whether the requests hold the connections that their own tasks need.
    pub fn can_starve(&self) -> bool {
        let traffic = &self.scenario.traffic;
        let can_take_all = self
            .scenario
            .connections
            .is_some_and(|count| traffic.callers >= count);
        traffic.caller_in_transaction
            && traffic.caller_waits
            && traffic.work.has(Kind::Db)
            && can_take_all
    }

    /// The experiment that shows why that is a limit.
    pub fn experiment(&self) -> Option<&'static str> {
        Some(match self.bottleneck() {
            Bottleneck::None | Bottleneck::Undecided => return None,
            Bottleneck::Connections => "connection-starvation",
            Bottleneck::Callers if self.sums.stranded_callers > 0 => "policies",
            Bottleneck::Callers if self.ran_on_caller > 0 => "caller-runs",
            Bottleneck::Callers => "composition",
            Bottleneck::Threads if self.scenario.pool.queue == Capacity::Unbounded => {
                "unbounded-queue"
            }
            Bottleneck::Threads if self.stays_at_core() => "growth",
            Bottleneck::Threads | Bottleneck::Cpu => "saturation",
        })
    }
}
