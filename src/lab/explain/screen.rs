//! A topic, laid out for a terminal.

use anstyle::{AnsiColor, Style};
use spring_reader::{Code, Rule};

use super::Topic;
use crate::lab::experiments;
use crate::lab::harness::Experiment;
use crate::lab::spring::{self, JavaClass, Kind, VERSIONS};
use crate::ui::text::paragraph;

const BOLD: Style = Style::new().bold();
const DIFFERS: Style = AnsiColor::Yellow.on_default().bold();
const WIDTH: usize = 80;

/// A title and its text. One with no text is left out.
type Part = (&'static str, String);

pub fn screen(topic: Topic) -> String {
    let (remark, parts) = match topic {
        Topic::Experiment(experiment) => (difference_count(experiment), lab_parts(experiment)),
        Topic::SpringOnly(class) => (
            format!(", Spring only: recorded on {VERSIONS}"),
            spring_only_parts(class),
        ),
        Topic::Finding(rule) => (
            format!(", a finding of `inspect` ({})", rule.severity.name()),
            finding_parts(rule),
        ),
    };
    let parts = (parts.iter().filter(|(_, text)| !text.is_empty()))
        .map(|(title, text)| format!("\n{BOLD}{title}{BOLD:#}\n{text}"));
    let name = topic.name();
    format!("{BOLD}{name}{BOLD:#}{remark}\n{}", String::from_iter(parts))
}

fn prose(text: &str) -> String {
    paragraph(text, "  ", WIDTH)
}

fn detail(text: &str) -> String {
    paragraph(text, "      ", WIDTH)
}

fn code(text: &str) -> String {
    String::from_iter(
        text.lines()
            .map(|line| textwrap::indent(line, "    ").trim_end().to_owned() + "\n"),
    )
}

fn difference_count(experiment: &Experiment) -> String {
    let checks = experiment.procedure.controls().len();
    match spring::differences(experiment.name).len() {
        0 => String::new(),
        count => format!(", {DIFFERS}differs on Spring{DIFFERS:#} in {count} of {checks} checks"),
    }
}

fn lab_parts(experiment: &Experiment) -> Vec<Part> {
    let mut parts = Vec::from((experiment.paragraphs()).map(|(title, text)| (title, prose(text))));
    parts.push(("Checks", checks(experiment)));
    let class = spring::class(experiment.name);
    parts.extend(class.into_iter().flat_map(java_parts));
    let files = [Some(experiment.file), class.map(|class| class.file)];
    parts.push(("Read", files.into_iter().flatten().map(prose).collect()));
    parts
}

fn checks(experiment: &Experiment) -> String {
    let mut text = prose(&format!(
        "Each holds here. Spring's results were recorded on {VERSIONS}."
    ));
    for check in experiment.procedure.controls() {
        text += &format!("\n  {}\n", check.label);
        if let Some(entry) = spring::entry(experiment.name, check.label) {
            let (style, verdict) = match entry.kind {
                Kind::Agrees => (Style::new(), "same on Spring"),
                Kind::Differs => (DIFFERS, "DIFFERS on Spring"),
                _ => (Style::new(), "no counterpart in Spring"),
            };
            let result = detail(&format!("{verdict}: {}", entry.observed));
            text += &result.replacen(verdict, &format!("{style}{verdict}{style:#}"), 1);
        }
        text += &detail(&format!("fails when {}", check.fails_when));
    }
    text
}

fn spring_only_parts(class: &JavaClass) -> Vec<Part> {
    let mut parts = vec![
        ("Claim", prose(&class.claim())),
        ("Why it holds", prose(&class.why())),
    ];
    parts.extend(java_parts(class));
    parts.push(("Read", prose(class.file)));
    parts
}

fn java_parts(class: &JavaClass) -> [Part; 4] {
    let results = |kind| {
        let entries = spring::entries(class.name, kind).into_iter();
        String::from_iter(entries.map(|entry| prose(entry.label) + &detail(entry.observed)))
    };
    [
        ("Seen on Spring alone", results(Kind::Only)),
        ("The fix in Java", code(&class.fix())),
        ("With the fix", results(Kind::Fix)),
        ("The experiment in Java", code(class.code())),
    ]
}

fn finding_parts(rule: &Rule) -> Vec<Part> {
    let example = |(Code::Java(text) | Code::Properties(text)): Code| code(text.trim_end());
    let command = rule.experiment.map(experiments::command_to_see);
    vec![
        ("Finds", prose(rule.summary)),
        ("Why it matters", prose(rule.why)),
        ("Example", example(rule.example)),
        ("Fix", prose(rule.advice) + "\n" + &example(rule.fixed)),
        (
            "See it happen",
            command.as_deref().map(prose).unwrap_or_default(),
        ),
    ]
}
