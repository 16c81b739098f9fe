//! The page of played scripts.

use std::mem;

use maud::{Markup, html};

use super::PlayedStep;
use crate::timeline::{Timeline, picture};
use crate::ui::page::{badge, page, prose};
use crate::ui::text::{clipped, counted, visible};

/// The page shows this many pools, and then up to as many again that have a wrong prediction.
const MAX_POOLS: usize = 50;
/// Likewise for the steps of one pool.
const MAX_STEPS: usize = 200;
/// A result names every running task, so it can be as long as the script.
const MAX_RESULT_CHARS: usize = 1000;

/// Keeps only what the page will show, so that memory does not grow with the scripts.
#[derive(Default)]
pub struct HtmlReport<'a> {
    shown: Vec<(PoolSteps<'a>, Timeline)>,
    playing: PoolSteps<'a>,
    pools: usize,
    steps: usize,
    predictions: usize,
    wrong: usize,
}

/// The steps of one pool.
#[derive(Default)]
struct PoolSteps<'a> {
    listed: Vec<PlayedStep<'a>>,
    steps: usize,
    has_wrong_prediction: bool,
}

impl<'a> HtmlReport<'a> {
    pub fn add_step(&mut self, mut step: PlayedStep<'a>) {
        self.steps += 1;
        self.predictions += usize::from(step.prediction.is_some());
        self.wrong += usize::from(!step.passed);
        let table = &mut self.playing;
        table.steps += 1;
        table.has_wrong_prediction |= !step.passed;
        if table.listed.len() < limit_for(MAX_STEPS, !step.passed) {
            let java = step.differs.as_mut().map(|java| &mut java.result);
            for text in [Some(&mut step.result), step.mistake.as_mut(), java]
                .into_iter()
                .flatten()
            {
                *text = clipped(text, MAX_RESULT_CHARS);
            }
            table.listed.push(step);
        }
    }

    /// Ends the pool that played the steps since the last call.
    pub fn end_pool(&mut self, timeline: Timeline) {
        self.pools += 1;
        let table = mem::take(&mut self.playing);
        if self.shown.len() < limit_for(MAX_POOLS, table.has_wrong_prediction) {
            self.shown.push((table, timeline));
        }
    }

    pub fn render(&self) -> Markup {
        let Self {
            steps,
            predictions,
            wrong,
            ..
        } = *self;
        let content = html! {
            p.summary {
                (badge(wrong == 0)) " " (counted(steps, "step")) " on " (counted(self.pools, "pool"))
                "; " (wrong) " of " (counted(predictions, "prediction")) " wrong"
            }
            @if self.shown.len() < self.pools {
                p.cut {
                    "This page shows " (self.shown.len()) " of " (self.pools) " pools: the first " (MAX_POOLS)
                    ", and up to " (MAX_POOLS) " more with a wrong prediction."
                }
            }
            @for (table, timeline) in &self.shown { (section(table, timeline)) }
        };
        page("chapter31: pool scripts", content)
    }
}

/// A wrong prediction is what a reader looks for, so it still gets in once the page is full.
fn limit_for(limit: usize, is_wrong: bool) -> usize {
    if is_wrong { 2 * limit } else { limit }
}

fn result(step: &PlayedStep<'_>) -> Markup {
    html! {
        td data-heading="Result" {
            div {
                code { (visible(&step.result)) }
                @if let Some(java) = &step.differs {
                    p.cut {
                        "This differs on purpose from " (java.from) ", which gives " code { (visible(&java.result)) }
                        ". " (java.reason) " Either result is a right prediction."
                    }
                }
            }
        }
    }
}

fn section(table: &PoolSteps<'_>, timeline: &Timeline) -> Markup {
    let listed = &table.listed;
    let has_predictions = listed.iter().any(|step| step.prediction.is_some());
    html! {
        section {
            h2 { (visible(listed[0].file)) ":" (listed[0].line) @if has_predictions { " " (badge(!table.has_wrong_prediction)) } }
            (picture(timeline))
            table.results {
                thead { tr { th { "Line" } th { "Step" } th { "Result" } @if has_predictions { th { "Prediction" } } } }
                tbody {
                    @for step in listed {
                        tr {
                            td.quiet { (step.line) }
                            td { code { (visible(step.step)) } }
                            (result(step))
                            @match step.prediction {
                                Some(prediction) => td data-heading="Predicted" {
                                    div {
                                        (badge(step.passed))
                                        @if let Some(mistake) = &step.mistake {
                                            " " code { (visible(prediction)) }
                                            p.quiet { (prose(mistake)) }
                                        }
                                    }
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
