//! A project's findings: by kind, then by class, with the fix once for each kind.

use anstyle::{AnsiColor, Style};
use spring_reader::{Finding, Origin, Severity};

use super::page::Page;
use crate::inspect::report::grouped;
use crate::inspect::review::{Reported, Review};
use crate::lab::experiments::command_to_see;
use crate::ui::text::counted;

/// Without `--all`, how many lines of one class are quoted, and how many messages of one kind stand
/// beside such lines. Later ones say the same of other methods.
const MAX_LINES: usize = 5;
const MAX_MESSAGES: usize = 4;
/// How many applications are named for a finding, and how many numbers of unquoted lines.
const MAX_APPLICATIONS: usize = 3;
const MAX_LINE_NUMBERS: usize = 30;

pub fn write(page: &mut Page, review: &Review<'_>, names_applications: bool) {
    if review.reported.is_empty() {
        return;
    }
    page.heading("Findings");
    let kinds = grouped(&review.reported, |it| {
        (it.finding.severity, it.finding.rule.id)
    });
    for kind in kinds {
        write_kind(page, &kind, names_applications);
        page.blank();
    }
}

/// A finding's severity and id, and their colour.
pub fn label(finding: &Finding) -> (Style, String) {
    let colour = match finding.severity {
        Severity::Error => AnsiColor::Red,
        Severity::Warning => AnsiColor::Yellow,
        Severity::Note => AnsiColor::Cyan,
    };
    let label = format!("{} {}", finding.severity.name(), finding.rule.id);
    (colour.on_default(), label)
}

/// As in "1 error, 2 warnings; 2 denied; 1 silenced".
pub fn totals(review: &Review<'_>) -> String {
    let severities = grouped(&review.reported, |it| it.finding.severity);
    let counts = severities
        .iter()
        .map(|group| counted(group.len(), group[0].finding.severity.name()));
    let mut totals = Vec::from_iter(counts).join(", ");
    if totals.is_empty() {
        totals += "no findings";
    }
    let denied = review.reported.iter().filter(|it| it.is_denied).count();
    for (count, word) in [(denied, "denied"), (review.silenced, "silenced")] {
        if count > 0 {
            totals += &format!("; {count} {word}");
        }
    }
    totals
}

fn write_kind(page: &mut Page, kind: &[&Reported<'_>], names_applications: bool) {
    let (style, label) = label(kind[0].finding);
    let mut remarks = Vec::new();
    remarks.extend((kind.len() > 1).then(|| format!(", {} times", kind.len())));
    remarks.extend(kind[0].is_denied.then(|| ", denied".into()));
    page.labelled(1, style, &label, &remarks.concat());
    page.prose(2, kind[0].finding.rule.summary);

    let mut messages = Messages::default();
    for class in grouped(kind.iter().copied(), |it| place(it)) {
        page.blank();
        write_place(page, class[0], names_applications);
        write_class(page, &class, &mut messages);
    }
    page.blank();
    if messages.left_out > 0 {
        page.prose(2, kind[0].finding.rule.why);
        page.prose(2, "--all gives each line with its own message and fix.");
        page.blank();
    }
    write_fix(page, kind);
}

/// Findings with the same place are shown together.
fn place<'a>(reported: &'a Reported<'_>) -> impl Ord + use<'a> {
    let file = match &reported.finding.origin {
        Origin::File { name, .. } => &**name,
        Origin::Variable(name) => name,
        Origin::Default => "",
    };
    // A line that is not quoted has only its place to show its number.
    let line = reported.source.is_none().then(|| line_number(reported));
    (
        file,
        line,
        &reported.finding.class,
        &reported.applications[..],
    )
}

fn line_number(reported: &Reported<'_>) -> usize {
    match reported.finding.origin {
        Origin::File { line, .. } => line,
        _ => 0,
    }
}

fn write_place(page: &mut Page, first: &Reported<'_>, names_applications: bool) {
    match &first.finding.origin {
        Origin::Default => page.line(2, "a default, which no line changes"),
        origin => page.line(2, &origin.to_string()),
    }
    if names_applications {
        let (shown, hidden) = page.first_few(&first.applications, MAX_APPLICATIONS);
        page.prose(2, &format!("in {}", listed(shown, hidden.len())));
    }
}

fn listed(shown: &[impl ToString], more: usize) -> String {
    let list = Vec::from_iter(shown.iter().map(ToString::to_string)).join(", ");
    match more {
        0 => list,
        _ => format!("{list} and {more} more"),
    }
}

/// The messages of one kind of finding so far.
#[derive(Default)]
struct Messages {
    shown: usize,
    left_out: usize,
}

fn write_class(page: &mut Page, class: &[&Reported<'_>], messages: &mut Messages) {
    let is_quoted = class[0].source.is_some();
    let (shown, hidden) = page.first_few(class, if is_quoted { MAX_LINES } else { class.len() });
    for alike in shown.chunk_by(|a, b| a.finding.message == b.finding.message) {
        for reported in alike {
            if let Some(source) = &reported.source {
                page.line(2, &format!("{:>5} | {source}", line_number(reported)));
            }
        }
        let finding = alike[0].finding;
        if page.shows_all || !is_quoted || messages.shown < MAX_MESSAGES {
            page.marked(5, '=', &finding.message);
            messages.shown += 1;
        } else {
            messages.left_out += 1;
        }
        if page.shows_all {
            write_code(page, 7, finding.fix.as_deref().unwrap_or_default());
        }
    }
    if !hidden.is_empty() {
        let numbers = Vec::from_iter(hidden.iter().map(|it| line_number(it)));
        let (numbers, more) = page.first_few(&numbers, MAX_LINE_NUMBERS);
        page.prose(
            5,
            &format!("Also at lines {}.", listed(numbers, more.len())),
        );
        messages.left_out += hidden.len();
    }
}

fn write_fix(page: &mut Page, kind: &[&Reported<'_>]) {
    let rule = kind[0].finding.rule;
    page.prose(2, &format!("Fix: {}", rule.advice));
    if !page.shows_all {
        let fix = kind.iter().find_map(|it| it.finding.fix.as_deref());
        write_code(page, 4, fix.unwrap_or_default());
    }
    if let Some(command) = rule.experiment.map(command_to_see) {
        page.line(2, &format!("See it happen: {command}"));
    }
    page.line(2, &format!("More: chapter31 explain {}", rule.id));
}

fn write_code(page: &mut Page, depth: usize, code: &str) {
    for line in code.lines() {
        page.line(depth, line);
    }
}
