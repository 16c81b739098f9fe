//! One object, the same on every run.

use std::mem;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use crate::lab::harness::{Mode, Record};
use crate::script::Played;

pub fn checks(record: &Record) -> Result<String> {
    let checks = record.checks().map(|(experiment, check)| {
        json!({
            "experiment": experiment.name,
            "label": check.label,
            "passed": check.passed,
            "expected": check.expected,
            "observed": check.observed,
        })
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

/// The object of `play`, in pieces that can be printed as the steps are played.
#[derive(Default)]
pub struct Steps {
    has_begun: bool,
}

impl Steps {
    pub fn step(&mut self, step: &Played<'_>) -> Result<String> {
        let before = if mem::replace(&mut self.has_begun, true) {
            ","
        } else {
            "{\n  \"steps\": ["
        };
        let lines = format!("\n{}", document(step)?.trim_end());
        Ok(format!("{before}{}", lines.replace('\n', "\n    ")))
    }

    /// Nothing, if no step was played.
    pub fn end(self, passed: bool) -> String {
        if self.has_begun {
            format!("\n  ],\n  \"passed\": {passed}\n}}\n")
        } else {
            String::new()
        }
    }
}

/// What any command prints for `--format json`.
pub fn document(report: &impl Serialize) -> Result<String> {
    // JSON allows a bare DEL, but the filter that keeps colour out of pipes would drop it.
    Ok(serde_json::to_string_pretty(report)?.replace('\x7f', "\\u007f") + "\n")
}
