//! The catalogue.

use anyhow::{Result, anyhow};

use crate::harness::Experiment;
use crate::suggest;

mod failures;
mod qualified_executor;
mod saturation;
mod self_invocation;
mod termination;
mod transaction;

/// The chapter's experiments, in its order: the default run.
pub const CHAPTER: &[&Experiment] = &[
    &qualified_executor::EXPERIMENT,
    &self_invocation::EXPERIMENT,
    &saturation::EXPERIMENT,
    &failures::EXPERIMENT,
    &transaction::EXPERIMENT,
    &termination::EXPERIMENT,
];

pub fn all() -> impl Iterator<Item = &'static Experiment> {
    CHAPTER.iter().copied()
}

pub fn find(name: &str) -> Result<&'static Experiment> {
    all().find(|experiment| experiment.name == name).ok_or_else(|| {
        let nearest = suggest::nearest(name, all().map(|experiment| experiment.name)).unwrap_or_default();
        anyhow!("no experiment is named {name:?}. Did you mean `{nearest}`? `chapter31 list` shows them all.")
    })
}

/// The named experiments, or all of them if there are no names.
pub fn select(names: &[String]) -> Result<Vec<&'static Experiment>> {
    if names.is_empty() {
        Ok(all().collect())
    } else {
        names.iter().map(|name| find(name)).collect()
    }
}
