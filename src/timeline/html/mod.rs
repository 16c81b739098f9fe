//! A timeline's figures, with their captions.

mod grid;

use maud::{Markup, html};

use self::grid::{Grid, area, executor_name};
use crate::timeline::chart::{BarKind, Chart, Lane, split};
use crate::timeline::{MAX_EVENTS, Timeline};
use crate::ui::text::visible;

/// From about this many columns, a chart outgrows a desktop page.
const WIDE_CHART_COLUMNS: usize = 12;

pub fn picture(timeline: &Timeline) -> Markup {
    let parts = split(timeline);
    let uses = |timeline: &Timeline, executor| {
        timeline
            .entries
            .iter()
            .any(|entry| entry.executor() == Some(executor))
    };
    html! {
        @for (position, part) in parts.iter().enumerate() {
            @let is_last = position + 1 == parts.len();
            @let executors = (0..timeline.executors.len())
                .filter(|&executor| uses(part, executor) || (is_last && !uses(timeline, executor)));
            (figure(part, executors))
        }
        @if parts.is_empty() {
            p.quiet { "Nothing was submitted to an executor, so there is no timeline." }
        }
    }
}

fn figure(timeline: &Timeline, executors: impl Iterator<Item = usize>) -> Markup {
    let Chart {
        columns,
        mut lanes,
        captions,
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
                        @let caption = captions.iter().find(|caption| caption.column == column);
                        @if let Some(caption) = caption {
                            div.band.loss[caption.is_loss] style=(area(1, grid.row, column, column)) {}
                        }
                        div.tick style=(area(1, 1, column, column)) {
                            span.pin[caption.is_some()].loss[caption.is_some_and(|caption| caption.is_loss)] { (column) }
                        }
                    }
                    @for cell in &grid.cells { (cell) }
                }
            }
            figcaption {
                @for caption in &captions {
                    p.reason {
                        span.pin.loss[caption.is_loss] { (caption.column) }
                        span {
                            @if timeline.executors.len() > 1 { b { (executor_name(timeline, caption.executor)) ": " } }
                            (visible(&caption.sentence))
                        }
                    }
                }
                @if timeline.omitted > 0 {
                    p.cut { "The picture stops after about " (MAX_EVENTS) " events, and leaves out " (timeline.omitted) " more." }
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
            @if bars().any(|bar| bar.kind == BarKind::Span) { span.bar.span { "held by the thread" } }
            @if bars().any(|bar| bar.assigned_at.is_some()) { span.bar.starting { "about to start" } }
            "Left to right is the order of events. Widths are not durations."
            span.swipe[columns < WIDE_CHART_COLUMNS] { " A wide picture scrolls sideways." }
        }
    }
}
