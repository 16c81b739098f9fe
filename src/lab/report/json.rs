//! One object, the same on every run.

use anyhow::Result;
use serde_json::json;

use crate::lab::harness::{Mode, Record};
use crate::ui::json::document;

pub fn checks(record: &Record) -> Result<String> {
    let checks = record.checks().map(|(trial, check)| {
        let mut object = json!({
            "experiment": trial.experiment.name,
            "label": check.label,
            "passed": check.passed,
            "expected": check.expected,
            "observed": check.observed,
        });
        if let Some(control) = trial.control {
            object["control"] = control.fails_when.into();
        }
        object
    });
    let end = record.end_state();
    document(&json!({
        "mode": if record.mode == Mode::Controls { "controls" } else { "checks" },
        "passed": record.failed_runs == 0,
        "checks": Vec::from_iter(checks),
        "runs": record.runs,
        "failed_runs": record.failed_runs,
        "failures": record.failures,
        "end_state": { "executors": end.executors, "terminated": end.terminated, "leases": end.leases },
    }))
}
