//! Lanes and bars as cells of a CSS grid. The browser sizes the columns, so no name is cut off.

use bounded_executor::{Capacity, Outcome, Snapshot};
use maud::{Markup, html};

use crate::timeline::Timeline;
use crate::timeline::chart::{Bar, BarEnd, BarKind, Lane, LaneKind};
use crate::ui::limit::thread_limit_or;
use crate::ui::text::{counted, visible};

pub struct Grid<'a> {
    pub timeline: &'a Timeline,
    /// The last row in use.
    pub row: usize,
    pub cells: Vec<Markup>,
}

impl Grid<'_> {
    /// Adds an executor's heading and lanes, or with `None` the lanes that belong to no executor.
    pub fn group(&mut self, executor: Option<usize>, lanes: Vec<Lane>) {
        let pool = executor.map(|executor| &self.timeline.executors[executor].1);
        if let Some((executor, pool)) = executor.zip(pool) {
            self.row += 1;
            let is_unused = lanes.iter().all(|lane| lane.bars.is_empty());
            self.cells.push(html! {
                div.executor style={ "grid-row:" (self.row) } {
                    span {
                        b { (executor_name(self.timeline, executor)) } " " (settings(pool))
                        @if is_unused { " · no task drawn" }
                    }
                }
            });
            if is_unused {
                return;
            }
        }
        for lane in lanes {
            let (title, kind) = match (&lane.kind, pool.map(|pool| pool.queue)) {
                (LaneKind::Caller, _) => ("caller".into(), "thread".into()),
                (LaneKind::Thread(name), _) => (visible(name), "thread".into()),
                (LaneKind::Queue, Some(Capacity::Bounded(slots))) => {
                    ("queue".into(), counted(slots, "slot"))
                }
                (LaneKind::Queue, _) => ("queue".into(), "unbounded".into()),
            };
            let (first, rows) = (self.row + 1, lane.rows());
            self.row += rows.len();
            let extent = format!("grid-row:{first}/{}", self.row + 1);
            self.cells.push(html! {
                div.track style=(extent) {}
                div.lane style=(extent) { (title) small { (kind) } }
                @for (row, bars) in (first..).zip(&rows) {
                    @for one in bars { (bar(one, row, &title)) }
                }
            });
        }
    }
}

/// The CSS for these rows and chart columns, all inclusive. The chart's columns are shifted by
/// one, because the grid's first column holds the lanes' names.
pub fn area(top: usize, bottom: usize, from: usize, to: usize) -> String {
    format!("grid-area:{top}/{}/{}/{}", from + 1, bottom + 1, to + 2)
}

pub fn executor_name(timeline: &Timeline, executor: usize) -> String {
    let name = &timeline.executors[executor].0;
    let so_far = timeline.executors[..=executor].iter();
    match so_far.filter(|(other, _)| other == name).count() {
        1 => visible(name),
        nth => format!("{} ({nth})", visible(name)),
    }
}

fn settings(pool: &Snapshot) -> String {
    let Snapshot {
        core,
        queue,
        policy,
        ..
    } = pool;
    format!(
        "core {core} · max {} · queue {queue} · policy {policy}",
        thread_limit_or(pool.max, "any size")
    )
}

fn bar(bar: &Bar, row: usize, lane: &str) -> Markup {
    let (class, state) = match bar.kind {
        BarKind::Submission => ("submission", "submitted"),
        BarKind::Action => ("action", "done"),
        BarKind::Span => ("span", "open"),
        BarKind::Queued => ("waiting", "queued"),
        BarKind::CancelledInSlot => ("ghost", "filling its slot"),
        BarKind::Running => ("running", "running"),
        BarKind::More => ("more", "not drawn"),
    };
    let (tone, label) = match bar.end {
        BarEnd::Outcome(Outcome::Succeeded) => ("good", "✓ done".into()),
        BarEnd::Outcome(outcome) => ("bad", format!("✕ {}", outcome.as_str())),
        BarEnd::Open => ("open", format!("still {state} …")),
        BarEnd::Plain if bar.kind == BarKind::CancelledInSlot => ("plain", "keeps its slot".into()),
        BarEnd::Plain => ("plain", String::new()),
    };
    let Bar { from, to, .. } = *bar;
    let when = if from == to {
        format!("at {from}")
    } else {
        format!("from {from} to {to}")
    };
    html! {
        @if let Some(since) = bar.assigned_at {
            div.bar.starting style=(area(row, row, since, from - 1)) title="Handed to this thread, which is about to start it" {
                span.name { (visible(&bar.text)) }
            }
        }
        div class={ "bar " (class) " " (tone) @if from < to && !label.is_empty() { " long" } } style=(area(row, row, from, to)) title={ (lane) ": " (state) " " (when) } {
            span.name { (visible(&bar.text)) }
            @if !label.is_empty() { span.ending { (label) } }
        }
    }
}
