//! One object, the same on every run.

use anyhow::Result;
use serde_json::{Value, json};

use super::DEFAULT_SETTINGS;
use crate::lab::harness::{CheckResult, Mode, Record, Trial};
use crate::lab::spring::{self, Kind};
use crate::ui::json::document;

pub fn checks(record: &Record) -> Result<String> {
    let checks = record.checks().map(|(trial, check)| {
        let mut object = json!({
            "experiment": trial.experiment.name,
            "label": check.label,
            "passed": check.passed,
            "expected": check.expected,
            "observed": check.observed,
            "spring": spring_result(trial, check),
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

fn spring_result(trial: &Trial, check: &CheckResult) -> Option<Value> {
    let entry = spring::entry(trial.experiment.name, &check.label)?;
    let agrees = (entry.kind != Kind::NoCounterpart).then_some(entry.kind == Kind::Agrees);
    let mut object = json!({ "agrees": agrees, "observed": entry.observed });
    if !trial.has_default_settings() {
        object["note"] = DEFAULT_SETTINGS.into();
    }
    Some(object)
}
