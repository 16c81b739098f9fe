//! The page of a run or of its controls.

use maud::{Markup, html};

use super::{by_experiment, spring_html, text};
use crate::lab::harness::{Mode, Record, Trial};
use crate::lab::spring::{self, Kind};
use crate::timeline::picture;
use crate::ui::page::{badge, page, prose, value};

pub fn checks(record: &Record) -> Markup {
    let experiments = Vec::from_iter(by_experiment(record));
    let title = match record.mode {
        Mode::Checks => "chapter31: checks",
        Mode::Controls => "chapter31: controls",
    };
    let content = html! {
        p.summary { (badge(record.failed_runs == 0)) " " (text::summary(record)) }
        @if record.mode == Mode::Controls {
            p { "A control changes one condition of an experiment. The control passes if its check then fails." }
        }
        @if record.runs > 1 {
            p { "Each experiment shows its first failing run, or else its first run." }
        }
        (spring_html::summary(record))
        @if experiments.len() > 1 {
            nav {
                @for trials in &experiments {
                    @let name = trials[0].experiment.name;
                    a.failed[!passed(trials)] href={ "#" (name) } { (name) @if !passed(trials) { " ✕" } (spring_html::link_mark(name)) }
                }
            }
        }
        @for trials in experiments { (section(trials)) }
    };
    page(title, content)
}

fn passed(trials: &[Trial]) -> bool {
    trials.iter().all(Trial::passed)
}

fn section(trials: &[Trial]) -> Markup {
    let experiment = trials[0].experiment;
    html! {
        section id=(experiment.name) {
            h2 { (experiment.name) " " (badge(passed(trials))) " " (spring_html::heading_badges(experiment)) }
            p.claim { (prose(experiment.claim)) }
            p.quiet { (prose(experiment.why)) }
            p { b { "In Spring. " } (prose(experiment.spring)) }
            @for trial in trials {
                @if let Some(control) = trial.control { h3 { "When " (prose(control.fails_when)) } }
                (picture(&trial.timeline))
                table.results.compared {
                    thead { tr { th {} th { "Check" } th { "Expected" } th { "Observed in the lab" } th { "On Spring" } } }
                    tbody {
                        @for check in &trial.checks {
                            @let entry = spring::entry(experiment.name, &check.label);
                            tr.differing[entry.is_some_and(|entry| entry.kind == Kind::Differs)] {
                                td { (badge(check.passed)) }
                                td { (check.label) }
                                (value("Expected", &check.expected))
                                (value("Observed", &check.observed))
                                (spring_html::cell(entry, trial))
                            }
                        }
                    }
                }
            }
            @if let Some(class) = spring::class(experiment.name) { (spring_html::java(class)) }
        }
    }
}
