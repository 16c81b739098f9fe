//! The one record of a run, from which every report is drawn.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use super::{Control, Experiment};
use crate::timeline::Timeline;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Checks,
    /// One trial for each check, with one condition changed. It passes if that check then fails.
    Controls,
}

#[derive(Debug, Clone)]
pub struct CheckResult {
    pub label: String,
    pub passed: bool,
    pub expected: String,
    pub observed: String,
}

impl CheckResult {
    pub(super) fn compare(
        label: impl Into<String>,
        expected: impl Display,
        observed: impl Display,
    ) -> Self {
        let (expected, observed) = (expected.to_string(), observed.to_string());
        Self {
            label: label.into(),
            passed: expected == observed,
            expected,
            observed,
        }
    }
}

#[derive(Debug, Default, Clone, Copy)]
pub struct EndState {
    pub executors: usize,
    pub terminated: usize,
    pub leases: usize,
}

/// One run of one experiment.
pub struct Trial {
    pub experiment: &'static Experiment,
    pub checks: Vec<CheckResult>,
    pub end: EndState,
    /// The control that it ran under, if any.
    pub control: Option<Control>,
    /// `--queue` or another pool option applied to it.
    pub has_pool_options: bool,
    pub timeline: Timeline,
    pub elapsed: Duration,
}

impl Trial {
    /// Whether it ran as the experiment is written, which is also how it ran on Spring.
    pub fn has_default_settings(&self) -> bool {
        self.control.is_none() && !self.has_pool_options
    }

    pub fn passed(&self) -> bool {
        self.checks.iter().all(|check| check.passed)
    }
}

#[derive(Default)]
pub struct Record {
    pub mode: Mode,
    /// For each experiment, its first failing trial, or else its first.
    pub trials: Vec<Trial>,
    pub runs: u32,
    pub failed_runs: u32,
    /// In how many runs each label failed.
    pub failures: BTreeMap<String, u32>,
}

impl Record {
    /// Adds one run of the chosen experiments.
    pub fn add(&mut self, trials: Vec<Trial>) {
        self.runs += 1;
        self.failed_runs += u32::from(!trials.iter().all(Trial::passed));
        for (position, trial) in trials.into_iter().enumerate() {
            for check in trial.checks.iter().filter(|check| !check.passed) {
                *self.failures.entry(check.label.clone()).or_default() += 1;
            }
            match self.trials.get_mut(position) {
                None => self.trials.push(trial),
                Some(kept) if kept.passed() && !trial.passed() => *kept = trial,
                Some(_) => {}
            }
        }
    }

    pub fn checks(&self) -> impl Iterator<Item = (&Trial, &CheckResult)> {
        self.trials
            .iter()
            .flat_map(|trial| trial.checks.iter().map(move |check| (trial, check)))
    }

    pub fn end_state(&self) -> EndState {
        self.trials
            .iter()
            .fold(EndState::default(), |sum, Trial { end, .. }| EndState {
                executors: sum.executors + end.executors,
                terminated: sum.terminated + end.terminated,
                leases: sum.leases + end.leases,
            })
    }
}
