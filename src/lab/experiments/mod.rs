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

use anyhow::{Result, bail, ensure};

use crate::lab::harness::Experiment;
use crate::lab::spring::{self, JavaClass};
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

/// The experiments that exist in Java alone.
pub(super) fn spring_only() -> impl Iterator<Item = &'static JavaClass> {
    spring::classes().filter(|class| all().all(|experiment| experiment.name != class.name))
}

fn is_spring_only(name: &str) -> bool {
    spring_only().any(|class| class.name == name)
}

/// The command that shows what Spring does in this experiment. That is `run` only if the lab does
/// the same as Spring.
pub fn command_to_see(name: &str) -> String {
    let is_same = !is_spring_only(name) && spring::differences(name).is_empty();
    let command = if is_same { "run" } else { "explain" };
    format!("chapter31 {command} {name}")
}

fn find(name: &str) -> Result<&'static Experiment> {
    if let Some(experiment) = all().find(|experiment| experiment.name == name) {
        return Ok(experiment);
    }
    ensure!(
        !is_spring_only(name),
        "`{name}` is Spring only: it is written in Java, so the lab cannot run it. \
        `chapter31 explain {name}` shows its code and what Spring did."
    );
    let advice = match suggest::for_typo(name, spring::classes().map(|class| class.name)) {
        Some(intended) => format!("Did you mean `{intended}`?"),
        None => "`chapter31 explain WORDS` looks for one.".into(),
    };
    bail!("no experiment is named {name:?}. {advice} `chapter31 list` shows them all.")
}

/// The named experiments, or all of them if there are no names.
pub fn select(names: &[String]) -> Result<Vec<&'static Experiment>> {
    if names.is_empty() {
        Ok(all().collect())
    } else {
        names.iter().map(|name| find(name)).collect()
    }
}
