use anyhow::Result;
use futures_util::future::LocalBoxFuture;

use super::Lab;

/// An experiment, as the catalogue lists it.
pub struct Experiment {
    pub name: &'static str,
    /// What it shows, in one line.
    pub claim: &'static str,
    pub why: &'static str,
    /// What Spring does in the same case.
    pub spring: &'static str,
    pub difference: &'static str,
    pub try_next: &'static str,
    pub file: &'static str,
    pub needs_database: bool,
    /// Its checks, in the order that they are reported. One that the run does not reach fails.
    pub checks: &'static [Claim],
    pub run: fn(&Lab) -> LocalBoxFuture<'_, Result<()>>,
}

/// One check of an experiment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Claim {
    pub label: &'static str,
    /// The change to the set-up under which this check must fail. See [`Lab::sabotages`].
    pub control: &'static str,
}

impl Claim {
    pub const fn new(label: &'static str, control: &'static str) -> Self {
        Self { label, control }
    }
}
