//! The check lines, which are the same on every run, and the summary, which is not.

use anstyle::{AnsiColor, Style};

use crate::lab::harness::{Check, Mode, Record};
use crate::ui::text::visible;

const PASS: Style = AnsiColor::Green.on_default();
const FAIL: Style = AnsiColor::Red.on_default().bold();

pub fn checks(record: &Record) -> String {
    record
        .checks()
        .map(|(_, check)| line(record.mode, check))
        .collect()
}

fn line(
    mode: Mode,
    Check {
        label,
        passed,
        expected,
        observed,
        ..
    }: &Check,
) -> String {
    let kind = if mode == Mode::Controls {
        "CONTROL"
    } else {
        "CHECK"
    };
    if *passed {
        format!("{kind} {PASS}PASS{PASS:#} 31 {label}\n")
    } else {
        // One check is one line, whatever an error message holds.
        let observed = visible(observed).replace(char::is_control, " ");
        format!("{kind} {FAIL}FAIL{FAIL:#} 31 {label}: expected {expected}, observed {observed}\n")
    }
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
