//! The catalogue. Each experiment is one file: its texts, its `Setup`, the `run` function that reads
//! like the chapter, and its checks with their controls.

mod alternatives;
mod caller_runs;
mod cancellation;
mod composition;
mod connection_starvation;
mod context;
mod executor_choice;
mod failures;
mod graceful_shutdown;
mod growth;
mod independent_commit;
mod inner_future;
mod isolation;
mod metrics;
mod outbox;
mod policies;
mod qualified_executor;
mod saturation;
mod self_invocation;
mod termination;
mod transaction;
mod unbounded_queue;
mod unproxied_calls;
mod unread_failure;
mod weaving;
mod zero_queue;

use anyhow::{Result, anyhow};

use crate::lab::harness::Experiment;
use crate::ui::suggest;

/// In the order that `list` and `run --all` use.
const ALL: &[&Experiment] = &[
    // The chapter.
    &qualified_executor::EXPERIMENT,
    &self_invocation::EXPERIMENT,
    &saturation::EXPERIMENT,
    &failures::EXPERIMENT,
    &transaction::EXPERIMENT,
    &termination::EXPERIMENT,
    // Its exercises, and what it describes but does not run.
    &zero_queue::EXPERIMENT,
    &caller_runs::EXPERIMENT,
    &independent_commit::EXPERIMENT,
    &cancellation::EXPERIMENT,
    &inner_future::EXPERIMENT,
    &connection_starvation::EXPERIMENT,
    &outbox::EXPERIMENT,
    &weaving::EXPERIMENT,
    // The guide.
    &executor_choice::EXPERIMENT,
    &growth::EXPERIMENT,
    &unbounded_queue::EXPERIMENT,
    &policies::EXPERIMENT,
    &unproxied_calls::EXPERIMENT,
    &unread_failure::EXPERIMENT,
    &context::EXPERIMENT,
    &composition::EXPERIMENT,
    &isolation::EXPERIMENT,
    &graceful_shutdown::EXPERIMENT,
    &metrics::EXPERIMENT,
    &alternatives::EXPERIMENT,
];

/// The default run.
pub const CHAPTER: &[&Experiment] = ALL.split_at(6).0;

pub fn all() -> impl Iterator<Item = &'static Experiment> {
    ALL.iter().copied()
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
