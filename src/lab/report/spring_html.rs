//! The parts of a run's page that say what Spring does. Each mark has a sign and words, so that it
//! does not depend on colour.

use maud::{Markup, html};

use super::DEFAULT_SETTINGS;
use crate::lab::harness::{Experiment, Record, Trial};
use crate::lab::spring::{self, Entry, JavaClass, Kind, VERSIONS};

fn badge(kind: Kind, count: Option<usize>) -> Markup {
    let (class, sign, words) = match kind {
        Kind::Agrees => ("same", "=", "same on Spring"),
        Kind::Differs => ("differs", "≠", "different on Spring"),
        _ => ("no-counterpart", "–", "not in Spring"),
    };
    html! { span.badge.(class) { (sign) " " @if let Some(count) = count { (count) " " } (words) } }
}

/// How many of the run's checks hold on Spring, and which do not.
pub fn summary(record: &Record) -> Markup {
    let entries = (record.checks())
        .filter_map(|(trial, check)| spring::entry(trial.experiment.name, &check.label));
    let entries = Vec::from_iter(entries);
    let of_kind = |kind| Vec::from_iter(entries.iter().filter(|entry| entry.kind == kind));
    let differences = of_kind(Kind::Differs);
    html! {
        aside #on-spring {
            h2 { "Which of these hold on Spring?" }
            p.counts {
                @for kind in [Kind::Agrees, Kind::Differs, Kind::NoCounterpart] {
                    @let count = of_kind(kind).len();
                    @if count > 0 { (badge(kind, Some(count))) }
                }
            }
            p.quiet {
                "PASS and FAIL are about this run of the Rust lab. Each experiment is also written in Java, and its results were recorded on " (VERSIONS) "."
            }
            @if !record.trials.iter().all(Trial::has_default_settings) { p.cut { (DEFAULT_SETTINGS) } }
            @if !differences.is_empty() {
                table.differences {
                    thead { tr { th { "≠ Different in" } th { "The lab's claim" } th { "What Spring does instead" } } }
                    tbody {
                        @for entry in differences {
                            tr {
                                td { a href={ "#" (entry.experiment) } { (entry.experiment) } }
                                td data-heading="The lab" { (entry.label) }
                                td data-heading="Spring" { (entry.observed) }
                            }
                        }
                    }
                }
            }
        }
    }
}

pub fn link_mark(experiment: &str) -> &'static str {
    if spring::differences(experiment).is_empty() {
        ""
    } else {
        " ≠"
    }
}

/// One badge for each kind of result that the experiment's checks have, with a count if they are mixed.
pub fn heading_badges(experiment: &Experiment) -> Markup {
    let checks = experiment.procedure.controls().len();
    html! {
        @for kind in [Kind::Differs, Kind::Agrees, Kind::NoCounterpart] {
            @let count = spring::entries(experiment.name, kind).len();
            @if count > 0 { (badge(kind, (count < checks).then_some(count))) " " }
        }
    }
}

/// Spring's result in a check's row.
pub fn cell(entry: Option<&Entry>, trial: &Trial) -> Markup {
    let Some(entry) = entry else {
        return html! { td {} };
    };
    html! {
        td data-heading="Spring" {
            div {
                (badge(entry.kind, None)) (entry.observed)
                @if !trial.has_default_settings() { " " i.quiet { "(with the default settings)" } }
            }
        }
    }
}

/// The results that no check has, the fix, and the whole class.
pub fn java(class: &JavaClass) -> Markup {
    let results = |kind, prefix| {
        html! {
            ul.facts {
                @for entry in spring::entries(class.name, kind) {
                    li { (prefix) (entry.label) ": " b { (entry.observed) } }
                }
            }
        }
    };
    let fix = class.fix();
    html! {
        @if !spring::entries(class.name, Kind::Only).is_empty() {
            h4 { "Seen on Spring alone" }
            (results(Kind::Only, ""))
        }
        @if !fix.is_empty() {
            h4 { "The fix in Java" }
            pre.fix { code { (fix) } }
            (results(Kind::Fix, "With it, "))
        }
        details { summary { "The experiment in Java" } pre { code { (class.code()) } } }
    }
}
