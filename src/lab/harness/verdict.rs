//! Compares the checks that a trial made with those that its experiment declares.

use anyhow::Result;

use super::{CheckResult, Control, Experiment};

/// One result for each declared check, or for only the check of `control`. A further failure
/// follows for each undeclared check, and for an error that cut off no check.
pub(super) fn results(
    experiment: &Experiment,
    control: Option<Control>,
    mut made: Vec<CheckResult>,
    ended: Result<()>,
) -> Vec<CheckResult> {
    let error = ended.err().map(|error| format!("{error:#}"));
    let cause = error.as_deref().unwrap_or("the experiment returned first");
    let mut is_cause_shown = false;
    let mut results = Vec::new();
    for declared in experiment.procedure.controls() {
        let position = made.iter().position(|made| made.label == declared.label);
        let reached = position.map(|position| made.remove(position));
        if control.is_some_and(|control| control.index != declared.index) {
            continue;
        }
        let is_reached = reached.is_some();
        is_cause_shown |= !is_reached;
        let mut result = reached.unwrap_or_else(|| {
            CheckResult::compare(declared.label, "the check to be reached", cause)
        });
        if control.is_some() {
            // A check that was never reached has noticed nothing.
            result.passed = is_reached && !result.passed;
            result.expected = format!("a failure when {}", declared.fails_when);
        }
        results.push(result);
    }
    for extra in made {
        results.push(CheckResult::compare(
            extra.label,
            "one declared check",
            "an undeclared one",
        ));
    }
    if let (Some(error), false) = (error, is_cause_shown) {
        let label = format!("{} runs to its end", experiment.name);
        results.push(CheckResult::compare(label, "no error", error));
    }
    results
}
