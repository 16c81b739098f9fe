//! The text report: the settings, the findings, the ladder and the notes.

use anstyle::{AnsiColor, Style};
use spring_reader::{Admission, Finding, Inspection, Limit, Step};

use super::rows::{Row, rows};
use crate::inspect::confirm::ConfirmedLadder;
use crate::ui::text::visible;

const BOLD: Style = Style::new().bold();

pub fn text(inspection: &Inspection, ladder: Option<&ConfirmedLadder>) -> String {
    let rows = rows(&inspection.settings);
    let width = rows
        .iter()
        .map(|row| row.shown.chars().count())
        .max()
        .unwrap_or(0);
    let values = rows
        .iter()
        .map(|Row { key, shown, origin }| visible(&format!("{key:<48}{shown:<width$}  {origin}")));
    let findings = inspection.findings.iter().map(finding);
    let sections = [
        ("spring.task.execution", Vec::from_iter(values)),
        (
            "Findings",
            if inspection.findings.is_empty() {
                vec!["none".into()]
            } else {
                findings.collect()
            },
        ),
        (
            "Submissions to an idle pool, while no task ends",
            ladder.map_or(
                vec!["none: Boot fails with this configuration".into()],
                steps,
            ),
        ),
        (
            "Notes",
            inspection.notes.iter().map(|note| visible(note)).collect(),
        ),
    ];
    let section = |(title, lines): &(&str, Vec<String>)| {
        format!("{BOLD}{title}{BOLD:#}\n  {}\n", lines.join("\n  "))
    };
    Vec::from_iter(
        sections
            .iter()
            .filter(|(_, lines)| !lines.is_empty())
            .map(section),
    )
    .join("\n")
}

fn finding(finding: &Finding) -> String {
    let (id, origin, message) = (finding.rule.id, &finding.origin, &finding.message);
    let (level, style) = if finding.is_error() {
        ("error", AnsiColor::Red.on_default())
    } else {
        ("warning", AnsiColor::Yellow.on_default())
    };
    format!(
        "{style}{level} {id}{style:#} ({})\n    {}",
        visible(&origin.to_string()),
        visible(message)
    )
}

fn steps(ladder: &ConfirmedLadder) -> Vec<String> {
    let step = |Step {
                    first,
                    last,
                    admission,
                }: &Step| {
        let range = match last {
            Limit::AtMost(last) if last == first => first.to_string(),
            Limit::AtMost(last) => format!("{first} to {last}"),
            Limit::Unbounded => format!("{first} and on"),
        };
        let admission = match admission {
            Admission::CoreThread => "start a thread",
            Admission::Queued => "wait in the queue",
            Admission::ExtraThread => "start an extra thread, and run ahead of any queue",
            Admission::VirtualThread => "start a virtual thread",
            Admission::Refused => "are refused",
            Admission::BlocksCaller => "block their caller",
        };
        format!("{range:<16} {admission}")
    };
    let mut lines = Vec::from_iter(ladder.predicted.steps.iter().map(step));
    lines.push(
        ladder
            .predicted
            .first_refused
            .map_or("None is ever refused.".into(), |first| {
                format!("The first to be refused is number {first}.")
            }),
    );
    lines.push(match ladder.confirmed {
        0 => "This was not tried on the real executor.".into(),
        all if Some(all) == ladder.predicted.first_refused => {
            "Confirmed on the real executor.".into()
        }
        some => format!("The first {some} were confirmed on the real executor."),
    });
    lines
}
