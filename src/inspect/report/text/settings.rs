//! The text report of `spring.task.execution` alone: the settings, the findings, the ladder and the
//! notes.

use spring_reader::{Admission, Limit, Project, Step};

use super::findings::{label, totals};
use super::page::Page;
use crate::inspect::confirm::ConfirmedLadder;
use crate::inspect::report::rows::{Row, rows};
use crate::inspect::review::Review;
use crate::lab::experiments::command_to_see;

pub fn settings_text(
    project: &Project,
    review: &Review<'_>,
    ladder: Option<&ConfirmedLadder>,
) -> String {
    let mut page = Page::new(true);
    page.heading("spring.task.execution, for Boot's own executor");
    let rows = rows(&project.applications[0].settings).into_iter();
    page.table(&Vec::from_iter(rows.map(|Row { key, shown, origin }| {
        vec![key.into(), shown, origin.to_string()]
    })));

    page.heading("Findings");
    for reported in &review.reported {
        let finding = reported.finding;
        let (style, label) = label(finding);
        page.labelled(1, style, &label, &format!(" ({})", finding.origin));
        page.line(2, &finding.message);
        if let Some(command) = finding.rule.experiment.map(command_to_see) {
            page.line(2, &format!("See it happen: {command}"));
        }
    }
    page.line(1, &totals(review));

    page.heading("Submissions to an idle pool, while no task ends");
    let no_ladder = || vec!["none: Boot fails with this configuration".into()];
    for line in ladder.map_or_else(no_ladder, steps) {
        page.line(1, &line);
    }

    if !project.notes.is_empty() {
        page.heading("Notes");
    }
    for note in &project.notes {
        page.line(1, note);
    }
    page.into_text()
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
