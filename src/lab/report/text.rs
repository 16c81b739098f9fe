//! The check lines, which are the same on every run, and the summary, which is not.

use anstyle::{AnsiColor, Style};

use crate::lab::harness::{CheckResult, Control, Mode, Record};
use crate::ui::text::visible;

const PASS: Style = AnsiColor::Green.on_default();
const FAIL: Style = AnsiColor::Red.on_default().bold();

pub fn checks(record: &Record) -> String {
    record
        .checks()
        .map(|(trial, check)| line(trial.control, check))
        .collect()
}

fn line(control: Option<Control>, check: &CheckResult) -> String {
    let CheckResult {
        label, expected, ..
    } = check;
    // One check is one line, whatever an error message holds.
    let observed = visible(&check.observed).replace(char::is_control, " ");
    let detail = match (control, check.passed) {
        (None, true) => String::new(),
        (Some(Control { fails_when, .. }), true) => {
            format!(": fails when {fails_when} (observed {observed})")
        }
        // The harness's own findings, such as a leak, do not say which control they came under.
        (Some(control), false) if control.label != label => {
            let change = control.fails_when;
            format!(" when {change}: expected {expected}, observed {observed}")
        }
        (_, false) => format!(": expected {expected}, observed {observed}"),
    };
    let kind = if control.is_some() {
        "CONTROL"
    } else {
        "CHECK"
    };
    let (style, verdict) = if check.passed {
        (PASS, "PASS")
    } else {
        (FAIL, "FAIL")
    };
    format!("{kind} {style}{verdict}{style:#} 31 {label}{detail}\n")
}

pub fn summary(record: &Record) -> String {
    let passed = record.checks().filter(|(_, check)| check.passed).count();
    let noun = if record.mode == Mode::Controls {
        "controls"
    } else {
        "checks"
    };
    let end = record.end_state();
    let mut lines = vec![format!(
        "{passed} of {} {noun} passed; {} of {} executors terminated; {} leases held",
        record.checks().count(),
        end.terminated,
        end.executors,
        end.leases
    )];
    if record.runs > 1 {
        let Record {
            runs, failed_runs, ..
        } = record;
        lines.push(format!(
            "{runs} runs: {} passed, {failed_runs} failed",
            runs - failed_runs
        ));
        lines.extend(
            record
                .failures
                .iter()
                .map(|(label, count)| format!("  {count} of {runs} runs failed: {label}")),
        );
    }
    lines.join("\n")
}
