//! A queue with `c` servers and room for `K` waiting, M/G/c/K in Kendall's notation.
//!
//! It has a closed form only for exponential work and single arrivals. For the rest it is solved
//! numerically, with the Kiefer-Wolfowitz recursion over a long sample of arrivals and lengths.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

use crate::load::Traffic;
use crate::load::arrivals::schedule;
use crate::load::work::Kind;

/// Enough for a share of 0.1% to be seen some tens of times.
const SAMPLES: usize = 40_000;
/// Enough to see bursts overlap.
const BURSTS: usize = 500;
/// The sample grows with the burst, and so does the time that the model takes.
pub const MAX_BURST: usize = 1000;

/// Arrivals, each with the length of its task, in nanoseconds.
pub struct Model(Vec<(u128, u128)>);

#[derive(Debug, Clone, Copy)]
pub struct Outcome {
    pub refused_share: f64,
    pub p99: Duration,
    pub longest_queue: usize,
}

impl Model {
    /// `length` gives how long a step of some kind and nominal length takes in the model.
    pub fn new(rate: f64, traffic: &Traffic, length: impl Fn(Kind, Duration) -> Duration) -> Self {
        let mut random = fastrand::Rng::with_seed(!traffic.seed);
        let arrivals =
            schedule(rate, traffic.burst, traffic.seed).take(SAMPLES.max(traffic.burst * BURSTS));
        let mut task = || {
            traffic
                .work
                .0
                .iter()
                .map(|step| length(step.kind, step.length.sample(&mut random)))
                .sum::<Duration>()
        };
        Self(
            arrivals
                .map(|at| (at.as_nanos(), task().as_nanos()))
                .collect(),
        )
    }

    pub fn mean_length(&self) -> Duration {
        Duration::from_nanos_u128(
            self.0.iter().map(|(_, length)| length).sum::<u128>() / self.0.len() as u128,
        )
    }

    pub fn solve(&self, servers: usize, room: usize) -> Outcome {
        // When each busy server ends its last task, and when each waiting task starts.
        let (mut ends, mut starts) = (BinaryHeap::<Reverse<u128>>::new(), VecDeque::new());
        let (mut latencies, mut longest_queue) = (Vec::with_capacity(self.0.len()), 0);
        for &(at, length) in &self.0 {
            while starts.pop_front_if(|start| *start <= at).is_some() {}
            let start = match ends.peek() {
                Some(&Reverse(end)) if end <= at || ends.len() == servers => end.max(at),
                _ => {
                    ends.push(Reverse(at));
                    at
                }
            };
            if start > at {
                if starts.len() >= room {
                    continue;
                }
                starts.push_back(start);
                longest_queue = longest_queue.max(starts.len());
            }
            ends.pop();
            ends.push(Reverse(start + length));
            latencies.push(start + length - at);
        }
        let rank = latencies.len() * 99 / 100;
        Outcome {
            refused_share: 1.0 - latencies.len() as f64 / self.0.len() as f64,
            p99: Duration::from_nanos_u128(*latencies.select_nth_unstable(rank).1),
            longest_queue,
        }
    }
}

/// The smallest number in the range that is enough, given that any larger one is too.
pub fn smallest(mut low: usize, high: usize, is_enough: impl Fn(usize) -> bool) -> Option<usize> {
    let mut enough = Some(high).filter(|high| low <= *high && is_enough(*high))?;
    while low < enough {
        let middle = low.midpoint(enough);
        if is_enough(middle) {
            enough = middle
        } else {
            low = middle + 1
        }
    }
    Some(enough)
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::load::options::TrafficOptions;

    #[derive(Parser)]
    struct Line {
        #[command(flatten)]
        traffic: TrafficOptions,
    }

    fn model(rate: f64, work: &str) -> Model {
        Model::new(
            rate,
            &Line::parse_from(["", "--work", work]).traffic.traffic(),
            |_, length| length,
        )
    }

    #[test]
    fn it_agrees_with_the_closed_forms() {
        // Erlang B for 4 servers and a load of 4, whatever the lengths.
        for work in ["sleep:20ms", "sleep:exp:20ms"] {
            let refused = model(200.0, work).solve(4, 0).refused_share;
            assert!((refused - 0.3107).abs() < 0.01, "{refused}");
        }
        // M/M/1 at a load of 0.5. With room for 3 in all it refuses 1/15, and with no bound its latency is exponential.
        let single = model(25.0, "sleep:exp:20ms");
        assert!((single.solve(1, 2).refused_share - 1.0 / 15.0).abs() < 0.005);
        let p99 = single.solve(1, usize::MAX).p99.as_secs_f64();
        assert!((p99 / (0.04 * 100f64.ln()) - 1.0).abs() < 0.08, "{p99}");
    }
}
