//! A workload is one kind of round, and the candidates that take turns at it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::time::timeout;

use super::meter::Sample;
use super::report::Row;
use crate::scenarios::RUNTIME;
use crate::{Options, chosen, timing};

/// Makes a lost message an error instead of a hang.
const ROUND_TIMEOUT: Duration = Duration::from_secs(180);

/// A timed loop with its parameters, which can run on a candidate of type `C`.
pub trait Round<C>: Copy + 'static {
    async fn run(self, candidate: &C) -> Result<Sample>;
}

type Sampler = Box<dyn Fn() -> Result<Sample>>;
type Open = Box<dyn FnOnce() -> Result<Sampler>>;

pub struct Workload<R = ()> {
    pub name: &'static str,
    round: R,
    max_rounds: u32,
    candidates: Vec<(&'static str, Open)>,
}

impl<R> Workload<R> {
    pub fn new(name: &'static str, round: R) -> Self {
        Self {
            name,
            round,
            max_rounds: u32::MAX,
            candidates: Vec::new(),
        }
    }

    /// For rounds that take seconds.
    pub fn max_rounds(self, max_rounds: u32) -> Self {
        Self { max_rounds, ..self }
    }

    /// Adds a candidate. `open` runs once, and only if the candidate is measured.
    pub fn with<C: 'static>(
        mut self,
        name: &'static str,
        open: impl Future<Output = Result<C>> + 'static,
    ) -> Self
    where
        R: Round<C>,
    {
        let round = self.round;
        let open = move || -> Result<Sampler> {
            let candidate = RUNTIME.block_on(open)?;
            Ok(Box::new(move || {
                RUNTIME.block_on(timeout(ROUND_TIMEOUT, round.run(&candidate)))?
            }))
        };
        self.candidates.push((name, Box::new(open)));
        self
    }

    /// Erases the round's type, so that different workloads fit in one list.
    pub fn build(self) -> Workload {
        Workload {
            name: self.name,
            round: (),
            max_rounds: self.max_rounds,
            candidates: self.candidates,
        }
    }
}

impl Workload {
    /// Measures every candidate once in each round.
    pub fn measure(self, options: &Options) -> Result<Vec<Row>> {
        let began = Instant::now();
        let mut candidates = Vec::new();
        for (name, open) in self.candidates {
            if chosen(name, &options.only) {
                candidates.push((name, open().context(name)?, Vec::new()));
            }
        }
        for round in 0..options.rounds.min(self.max_rounds) as usize {
            for index in timing::rotation(round, candidates.len()) {
                let (name, sampler, samples) = &mut candidates[index];
                samples.push(sampler().context(*name)?);
            }
        }
        let rows = Vec::from_iter(candidates.into_iter().map(|(pool, _, samples)| Row {
            workload: self.name,
            pool,
            rounds: samples.len(),
            median: Sample::median(&samples),
        }));
        eprintln!("{}: took {:.0?}", self.name, began.elapsed());
        Ok(rows)
    }
}
