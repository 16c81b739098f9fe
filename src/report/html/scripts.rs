//! The page of played scripts.

use std::ops::Range;

use maud::{Markup, html};

use super::{badge, page, picture, value};
use crate::report::{counted, visible};
use crate::script::Played;
use crate::timeline::Timeline;

/// The page has the first this many pools, and as many later ones with a wrong prediction.
const MOST_POOLS: usize = 50;
/// Likewise for the steps of one pool.
const MOST_STEPS: usize = 200;

/// The pools that the page will show, each with its place among the steps.
#[derive(Default)]
pub struct Gallery {
    shown: Vec<(Range<usize>, Timeline)>,
    pools: usize,
}

impl Gallery {
    /// Offers the pool that played `steps[first..]`.
    pub fn offer(&mut self, steps: &[Played<'_>], first: usize, timeline: Timeline) {
        self.pools += 1;
        let allowance = if passed(&steps[first..]) {
            MOST_POOLS
        } else {
            2 * MOST_POOLS
        };
        if self.shown.len() < allowance {
            self.shown.push((first..steps.len(), timeline));
        }
    }
}

fn passed(steps: &[Played<'_>]) -> bool {
    steps.iter().all(|step| step.passed)
}

pub fn scripts(steps: &[Played<'_>], gallery: &Gallery) -> Markup {
    let predictions = steps
        .iter()
        .filter(|step| step.prediction.is_some())
        .count();
    let wrong = steps.iter().filter(|step| !step.passed).count();
    let content = html! {
        p.summary {
            (badge(wrong == 0)) " " (counted(steps.len(), "step")) " on " (counted(gallery.pools, "pool"))
            "; " (wrong) " of " (counted(predictions, "prediction")) " wrong"
        }
        @if gallery.shown.len() < gallery.pools {
            p.cut {
                "This page shows " (gallery.shown.len()) " of " (gallery.pools) " pools: the first " (MOST_POOLS)
                ", and up to " (MOST_POOLS) " more with a wrong prediction."
            }
        }
        @for (range, timeline) in &gallery.shown { (section(&steps[range.clone()], timeline)) }
    };
    page("chapter31: pool scripts", content)
}

fn section(steps: &[Played<'_>], timeline: &Timeline) -> Markup {
    let (early, late) = steps.split_at(steps.len().min(MOST_STEPS));
    let late_and_wrong = late.iter().filter(|step| !step.passed).take(MOST_STEPS);
    let listed = Vec::from_iter(early.iter().chain(late_and_wrong));
    let has_predictions = listed.iter().any(|step| step.prediction.is_some());
    html! {
        section {
            h2 { (visible(steps[0].file)) ":" (steps[0].line) @if has_predictions { " " (badge(passed(steps))) } }
            (picture::picture(timeline))
            table.results {
                thead { tr { th { "Line" } th { "Step" } th { "Result" } @if has_predictions { th { "Prediction" } } } }
                tbody {
                    @for step in &listed {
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
            @if listed.len() < steps.len() {
                p.cut { "The table lists " (listed.len()) " of this pool's " (steps.len()) " steps." }
            }
        }
    }
}
