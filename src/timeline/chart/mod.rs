//! Lays a timeline out in lanes and columns. Columns give the order of events, and no durations.
//!
//! `split` cuts a long timeline into several figures. For each, `history` collects what became of
//! every task, `layout` gives each entry a column and a lane, `lanes` stacks the bars, and
//! `captions` words the sentences under the chart.

mod captions;
mod history;
mod lanes;
mod layout;
mod split;

use bounded_executor::{Capacity, Outcome, Route, Snapshot};

use history::TaskHistory;
pub use lanes::{Bar, BarEnd, BarKind, Lane, LaneKind};
use layout::Layout;
pub use split::split;

use crate::timeline::Timeline;

/// A sentence under the chart, which says why a task met the policy or got an extra thread.
pub struct Caption {
    pub column: usize,
    pub executor: usize,
    /// Whether a task was rejected or discarded there.
    pub is_loss: bool,
    pub sentence: String,
}

pub struct Chart {
    pub columns: usize,
    /// Callers, then each executor's queue and threads.
    pub lanes: Vec<Lane>,
    pub captions: Vec<Caption>,
}

impl Chart {
    pub fn of(timeline: &Timeline) -> Self {
        let histories = history::histories(&timeline.entries);
        let layout = Layout::new(&timeline.entries, &histories);
        let mut chart = Self {
            columns: layout.columns,
            lanes: Vec::new(),
            captions: Vec::new(),
        };
        for (executor, (_, pool)) in timeline.executors.iter().enumerate() {
            if pool.queue != Capacity::Bounded(0) {
                chart.lane((Some(executor), LaneKind::Queue));
            }
        }
        for position in 0..layout.entries.len() {
            if let Some(bar) = layout.action_or_span_bar(position) {
                chart.lane(layout.lane_of(position)).push(bar);
            }
        }
        for history in &histories {
            chart.draw(&layout, history, &timeline.executors[history.id.executor].1);
        }
        chart.lanes.sort_by_key(|lane| {
            let name = match &lane.kind {
                LaneKind::Queue | LaneKind::Caller => None,
                // Shorter names first, so that worker 10 follows worker 9.
                LaneKind::Thread(name) => Some((name.len(), name.clone())),
            };
            (lane.executor, name)
        });
        chart
    }

    /// Adds one task's bars (its submission, its time in the queue and its run) and its caption.
    fn draw(&mut self, layout: &Layout<'_>, history: &TaskHistory, pool: &Snapshot) {
        let (executor, submitted) = (history.id.executor, layout.column[history.submitted]);
        let bar = |kind, from, to, bar_end| Bar::new(kind, &history.name, from, to, bar_end);
        let (last, bar_end) = match history.ended {
            Some((end, outcome)) => (layout.column[end], BarEnd::Outcome(outcome)),
            None => (layout.columns, BarEnd::Open),
        };
        if history.route() != Route::Caller {
            let never_placed =
                !history.was_queued() && history.started.is_none() && history.ended.is_some();
            let bar_end = if never_placed { bar_end } else { BarEnd::Plain };
            self.lane(layout.lane_of(history.submitted)).push(bar(
                BarKind::Submission,
                submitted,
                submitted,
                bar_end,
            ));
        }
        if history.was_queued() {
            let queue = self.lane((Some(executor), LaneKind::Queue));
            let (left, bar_end) = match history.started {
                Some(start) => (layout.column[start] - 1, BarEnd::Plain),
                // In the last column, the slot already belongs to the task that evicted this one.
                None if bar_end == BarEnd::Outcome(Outcome::Discarded) => (last - 1, bar_end),
                None => (last, bar_end),
            };
            queue.push(bar(
                BarKind::Queued,
                submitted,
                left.max(submitted),
                bar_end,
            ));
            let last_seen = layout.last_seen_in_slot(history);
            queue.extend(
                last_seen.map(|seen| bar(BarKind::CancelledInSlot, last + 1, seen, BarEnd::Plain)),
            );
        }
        if let Some(start) = history.started {
            let mut running = bar(BarKind::Running, layout.column[start], last, bar_end);
            let lane = match history.route() {
                Route::Caller => layout.lane_of(start),
                _ => (Some(executor), layout.thread(start)),
            };
            running.assigned_at = layout.assigned_at(history, start);
            self.lane(lane).push(running);
        }
        self.captions.extend(
            captions::sentence(history, layout.histories, pool).map(|sentence| Caption {
                column: submitted,
                executor,
                is_loss: !matches!(history.route(), Route::Caller | Route::ExtraThread),
                sentence,
            }),
        );
    }

    /// The bars of a lane, which is created if the chart has none like it.
    fn lane(&mut self, (executor, kind): (Option<usize>, LaneKind)) -> &mut Vec<Bar> {
        let known = self
            .lanes
            .iter()
            .position(|lane| lane.executor == executor && lane.kind == kind);
        let position = known.unwrap_or_else(|| {
            self.lanes.push(Lane {
                executor,
                kind,
                bars: Vec::new(),
            });
            self.lanes.len() - 1
        });
        &mut self.lanes[position].bars
    }
}
