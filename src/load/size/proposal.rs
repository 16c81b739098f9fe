//! The smallest settings that meet a goal in the model, with room for what the model leaves out.

use std::time::Duration;

use bounded_executor::Capacity;

use super::model::{Model, smallest};
use crate::load::bottleneck::cores;
use crate::load::goal::Goal;
use crate::load::options::MAX_CONNECTIONS;
use crate::load::report::time;
use crate::load::work::Kind;
use crate::load::{MAX_QUEUE_LEN, MAX_THREADS, Pool, Scenario, Traffic};

/// The queue also holds what arrives during a pause this long, such as one for garbage collection.
const PAUSE: Duration = Duration::from_millis(30);
/// How much of the time between the work's own p99 and the goal the model may use.
const USABLE_SLACK: f64 = 0.7;
/// The share of the tasks that may find no free connection, or no free caller.
const MAY_WAIT: f64 = 0.01;

/// How long a step takes on a real system: a little longer, and a transaction also begins and commits.
fn real_length(kind: Kind, length: Duration) -> Duration {
    length.mul_f64(1.05) + Duration::from_micros(if kind == Kind::Db { 1500 } else { 150 })
}

pub struct Proposer<'a> {
    rate: f64,
    traffic: &'a Traffic,
    goal: Goal,
    model: Model,
}

impl<'a> Proposer<'a> {
    pub fn new(rate: f64, traffic: &'a Traffic, goal: Goal) -> Self {
        Self {
            rate,
            traffic,
            goal,
            model: Model::new(rate, traffic, real_length),
        }
    }

    fn only(&self, wanted: Kind, length: fn(Kind, Duration) -> Duration) -> Model {
        Model::new(self.rate, self.traffic, |kind, nominal| {
            if kind == wanted {
                length(kind, nominal)
            } else {
                Duration::ZERO
            }
        })
    }

    /// The share that the model may refuse. Refusals come in runs, so over a short time their share
    /// varies about three times as much as that of independent events.
    fn refusable(&self) -> f64 {
        let goal = self.goal.max_refused.unwrap_or(0.0);
        let bursts = self.rate * self.traffic.window.as_secs_f64() / self.traffic.burst as f64;
        (goal - 3.0 * (3.0 * goal / bursts).sqrt()).max(goal / 5.0)
    }

    /// With at least so many threads. The error says why the goal cannot be met.
    pub fn propose(&self, least_threads: usize) -> Result<Scenario, String> {
        let served = self.rate * (1.0 - self.refusable());
        let cpu_load = served
            * self
                .only(Kind::Cpu, |_, length| length)
                .mean_length()
                .as_secs_f64();
        if cpu_load >= cores() as f64 {
            return Err(format!(
                "the work needs {cpu_load:.1} cores at this rate, and this machine has {}",
                cores()
            ));
        }
        let own_p99 = |model: &Model| model.solve(usize::MAX, 0).p99;
        let nominal = own_p99(&Model::new(self.rate, self.traffic, |_, length| length));
        if self.goal.max_p99.is_some_and(|most| most <= nominal) {
            return Err(format!(
                "the work alone takes {} at the 99th percentile, with no wait at all",
                time(nominal)
            ));
        }
        let floor = own_p99(&self.model);
        let longest = self.goal.max_p99.map_or(Duration::MAX, |most| {
            floor + most.saturating_sub(floor).mul_f64(USABLE_SLACK)
        });
        let load = served * self.model.mean_length().as_secs_f64();
        let is_enough = |threads| {
            self.queue_for(threads)
                .is_some_and(|queue| self.model.solve(threads, queue).p99 <= longest)
        };
        let threads = smallest(least_threads.max(load as usize + 1), MAX_THREADS, is_enough);
        let (threads, queue) = threads
            .and_then(|threads| Some((threads, self.queue_for(threads)?)))
            .ok_or_else(|| {
                format!(
                    "it needs more than {MAX_THREADS} threads, as {}",
                    self.crowd(load)
                )
            })?;
        self.require_callers(threads, load)?;
        Ok(Scenario {
            rate: self.rate,
            pool: Pool::fixed(threads, Capacity::Bounded(queue)),
            connections: self.connections(threads, queue)?,
            // The last tasks must have time to end, however long the work is.
            traffic: Traffic {
                drain: self.traffic.drain + self.model.solve(threads, queue).p99 * 2,
                ..self.traffic.clone()
            },
        })
    }

    /// What makes so many tasks run at once.
    fn crowd(&self, load: f64) -> String {
        match self.traffic.burst {
            burst if burst as f64 > load => format!("{burst} requests arrive at once"),
            _ => format!("{load:.0} tasks run at once on average"),
        }
    }

    fn queue_for(&self, threads: usize) -> Option<usize> {
        let longest = self.model.solve(threads, MAX_QUEUE_LEN).longest_queue;
        let needed = smallest(0, longest, |queue| {
            self.model.solve(threads, queue).refused_share <= self.refusable()
        })?;
        // The sample's longest queue is not the longest there can be.
        let needed = if self.refusable() < 1e-4 {
            needed * 3 / 2
        } else {
            needed
        };
        Some(needed + (self.rate * PAUSE.as_secs_f64()).ceil() as usize)
            .filter(|queue| *queue < MAX_QUEUE_LEN)
    }

    fn require_callers(&self, threads: usize, load: f64) -> Result<(), String> {
        let callers = self.traffic.callers;
        match self.traffic.caller_waits && callers < threads {
            true => Err(format!(
                "{}, and {callers} callers are too few for that: it takes --callers {threads}",
                self.crowd(load)
            )),
            false => Ok(()),
        }
    }

    fn connections(&self, threads: usize, queue: usize) -> Result<Option<usize>, String> {
        let traffic = self.traffic;
        let for_tasks = match traffic.work.has(Kind::Db) {
            // Hikari is not fair to those who wait, so there are enough for nearly none to wait.
            true => {
                let in_database = self.only(Kind::Db, real_length);
                smallest(1, threads, |count| {
                    in_database.solve(count, 0).refused_share <= MAY_WAIT
                })
                .unwrap_or(threads)
            }
            false => 0,
        };
        let for_requests = match (traffic.caller_in_transaction, traffic.caller_waits) {
            (false, _) => 0,
            // Each request in the pool holds one, and one more is being submitted. With fewer they starve their own tasks.
            (true, true) => traffic.callers.min(threads + queue + 1),
            (true, false) => {
                1 + (self.rate * real_length(Kind::Db, Duration::ZERO).as_secs_f64() * 2.0).ceil()
                    as usize
            }
        };
        match for_tasks + for_requests {
            0 => Ok(None),
            count if count > MAX_CONNECTIONS.into() => Err(format!(
                "it needs {count} connections, and at most {MAX_CONNECTIONS} can be tried"
            )),
            count => Ok(Some(count)),
        }
    }
}
