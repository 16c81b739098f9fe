//! The catalogue.

use anyhow::{Result, anyhow};

use crate::lab::harness::Experiment;
use crate::ui::suggest;

/// Declares each experiment's module, and lists them in this order.
macro_rules! catalogue {
    ($($module:ident,)*) => {
        $(mod $module;)*
        const ALL: &[&Experiment] = &[$(&$module::EXPERIMENT),*];
    };
}

catalogue! {
    // The chapter.
    qualified_executor,
    self_invocation,
    saturation,
    failures,
    transaction,
    termination,
    // Its exercises, and what it describes but does not run.
    zero_queue,
    caller_runs,
    independent_commit,
    cancellation,
    inner_future,
    connection_starvation,
    outbox,
    // The guide.
    executor_choice,
    growth,
    unbounded_queue,
    policies,
    unproxied_calls,
    unread_failure,
    context,
    composition,
    isolation,
    graceful_shutdown,
    metrics,
    alternatives,
}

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
