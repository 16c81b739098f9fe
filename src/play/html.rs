//! The page of played scripts.

use std::mem;

use maud::{Markup, html};

use super::Played;
use crate::timeline::{Timeline, picture};
use crate::ui::page::{badge, page, value};
use crate::ui::text::{clipped, counted, visible};

/// The page has the first this many pools, and as many later ones with a wrong prediction.
const MOST_POOLS: usize = 50;
/// Likewise for the steps of one pool.
const MOST_STEPS: usize = 200;
/// A result names every running task, so it can be as long as the script.
const MAX_RESULT_CHARS: usize = 1000;

/// What the page will show of the scripts, which is all that is kept of them.
#[derive(Default)]
pub struct Gallery<'a> {
    shown: Vec<(Table<'a>, Timeline)>,
    playing: Table<'a>,
    pools: usize,
    steps: usize,
    predictions: usize,
    wrong: usize,
}

/// The steps of one pool.
#[derive(Default)]
struct Table<'a> {
    listed: Vec<Played<'a>>,
    steps: usize,
    has_wrong: bool,
}

impl<'a> Gallery<'a> {
    pub fn add_step(&mut self, mut step: Played<'a>) {
        self.steps += 1;
        self.predictions += usize::from(step.prediction.is_some());
        self.wrong += usize::from(!step.passed);
        let table = &mut self.playing;
        table.steps += 1;
        table.has_wrong |= !step.passed;
        if table.listed.len() < allowance(MOST_STEPS, !step.passed) {
            step.result = clipped(&step.result, MAX_RESULT_CHARS);
            table.listed.push(step);
        }
    }

    /// Ends the pool that played the steps since the last call.
    pub fn end_pool(&mut self, timeline: Timeline) {
        self.pools += 1;
        let table = mem::take(&mut self.playing);
        if self.shown.len() < allowance(MOST_POOLS, table.has_wrong) {
            self.shown.push((table, timeline));
        }
    }
}

fn allowance(limit: usize, is_wrong: bool) -> usize {
    if is_wrong { 2 * limit } else { limit }
}

pub fn scripts(gallery: &Gallery<'_>) -> Markup {
    let Gallery {
        steps,
        predictions,
        wrong,
        ..
    } = *gallery;
    let content = html! {
        p.summary {
            (badge(wrong == 0)) " " (counted(steps, "step")) " on " (counted(gallery.pools, "pool"))
            "; " (wrong) " of " (counted(predictions, "prediction")) " wrong"
        }
        @if gallery.shown.len() < gallery.pools {
            p.cut {
                "This page shows " (gallery.shown.len()) " of " (gallery.pools) " pools: the first " (MOST_POOLS)
                ", and up to " (MOST_POOLS) " more with a wrong prediction."
            }
        }
        @for (table, timeline) in &gallery.shown { (section(table, timeline)) }
    };
    page("chapter31: pool scripts", content)
}

fn section(table: &Table<'_>, timeline: &Timeline) -> Markup {
    let listed = &table.listed;
    let has_predictions = listed.iter().any(|step| step.prediction.is_some());
    html! {
        section {
            h2 { (visible(listed[0].file)) ":" (listed[0].line) @if has_predictions { " " (badge(!table.has_wrong)) } }
            (picture(timeline))
            table.results {
                thead { tr { th { "Line" } th { "Step" } th { "Result" } @if has_predictions { th { "Prediction" } } } }
                tbody {
                    @for step in listed {
                        tr {
                            td.quiet { (step.line) }
                            td { code { (visible(step.step)) } }
                            (value("Result", &step.result))
                            @match step.prediction {
                                Some(prediction) => td data-heading="Predicted" {
                                    span { (badge(step.passed)) @if !step.passed { " " code { (visible(prediction)) } } }
                                },
                                None => @if has_predictions { td {} },
                            }
                        }
                    }
                }
            }
            @if listed.len() < table.steps {
                p.cut { "The table lists " (listed.len()) " of this pool's " (table.steps) " steps." }
            }
        }
    }
}
