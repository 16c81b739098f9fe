//! A timeline's figures, with their captions.

mod grid;

use maud::{Markup, html};

use self::grid::{Grid, area, executor_name};
use crate::timeline::chart::{Chart, Lane, Shape, scenes};
use crate::timeline::{MOST_EVENTS, Timeline};
use crate::ui::text::visible;

/// From about this many columns, a chart outgrows a desktop page.
const WIDE: usize = 12;

pub fn picture(timeline: &Timeline) -> Markup {
    let scenes = scenes(timeline);
    let uses = |timeline: &Timeline, executor| {
        timeline
            .entries
            .iter()
            .any(|entry| entry.executor() == Some(executor))
    };
    html! {
        @for (position, scene) in scenes.iter().enumerate() {
            @let is_last = position + 1 == scenes.len();
            @let executors = (0..timeline.executors.len())
                .filter(|&executor| uses(scene, executor) || (is_last && !uses(timeline, executor)));
            (figure(scene, executors))
        }
        @if scenes.is_empty() {
            p.quiet { "Nothing was submitted to an executor, so there is no timeline." }
        }
    }
}

fn figure(timeline: &Timeline, executors: impl Iterator<Item = usize>) -> Markup {
    let Chart {
        columns,
        mut lanes,
        reasons,
    } = Chart::of(timeline);
    let legend = legend(&lanes, columns);
    let mut grid = Grid {
        timeline,
        row: 1,
        cells: Vec::new(),
    };
    for group in [None].into_iter().chain(executors.map(Some)) {
        grid.group(
            group,
            lanes
                .extract_if(.., |lane| lane.executor == group)
                .collect(),
        );
    }
    html! {
        figure {
            div.scroll tabindex="0" role="group" aria-label="Timeline" {
                div.chart style={ "--columns:" (columns) } {
                    div.lane.quiet style="grid-row:1" { "order →" }
                    @for column in 1..=columns {
                        @let reason = reasons.iter().find(|reason| reason.column == column);
                        @if let Some(reason) = reason {
                            div.band.loss[reason.is_loss] style=(area(1, grid.row, column, column)) {}
                        }
                        div.tick style=(area(1, 1, column, column)) {
                            span.pin[reason.is_some()].loss[reason.is_some_and(|reason| reason.is_loss)] { (column) }
                        }
                    }
                    @for cell in &grid.cells { (cell) }
                }
            }
            figcaption {
                @for reason in &reasons {
                    p.reason {
                        span.pin.loss[reason.is_loss] { (reason.column) }
                        span {
                            @if timeline.executors.len() > 1 { b { (executor_name(timeline, reason.executor)) ": " } }
                            (visible(&reason.sentence))
                        }
                    }
                }
                @if timeline.omitted > 0 {
                    p.cut { "The picture stops after about " (MOST_EVENTS) " events, and leaves out " (timeline.omitted) " more." }
                }
                (legend)
            }
        }
    }
}

fn legend(lanes: &[Lane], columns: usize) -> Markup {
    let bars = || lanes.iter().flat_map(|lane| &lane.bars);
    html! {
        p.legend {
            span.bar.submission { "submitted" } span.bar.waiting { "in the queue" } span.bar.running { "running" }
            @if bars().any(|bar| bar.shape == Shape::Span) { span.bar.span { "held by the thread" } }
            @if bars().any(|bar| bar.handed_over.is_some()) { span.bar.starting { "about to start" } }
            "Left to right is the order of events. Widths are not durations."
            span.swipe[columns < WIDE] { " A wide picture scrolls sideways." }
        }
    }
}
