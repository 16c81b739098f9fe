//! Lays a timeline out in lanes and columns. Columns give the order of events, and no durations.

mod lanes;
mod plan;
mod reasons;
mod scenes;
mod story;

use bounded_executor::{Capacity, Outcome, Route, Snapshot};

pub use lanes::{Bar, Ending, Lane, Place, Shape};
use plan::Plan;
pub use reasons::limit;
pub use scenes::scenes;
use story::Story;

use crate::timeline::Timeline;

pub struct Reason {
    pub column: usize,
    pub executor: usize,
    /// Whether a task was turned away or dropped there.
    pub is_loss: bool,
    pub sentence: String,
}

pub struct Chart {
    pub columns: usize,
    /// Callers, then each executor's queue and threads.
    pub lanes: Vec<Lane>,
    pub reasons: Vec<Reason>,
}

impl Chart {
    pub fn of(timeline: &Timeline) -> Self {
        let stories = story::stories(&timeline.entries);
        let plan = Plan::new(&timeline.entries, &stories);
        let mut chart = Self {
            columns: plan.columns,
            lanes: Vec::new(),
            reasons: Vec::new(),
        };
        for (executor, (_, pool)) in timeline.executors.iter().enumerate() {
            if pool.queue != Capacity::Bounded(0) {
                chart.lane((Some(executor), Place::Queue));
            }
        }
        for position in 0..plan.entries.len() {
            if let Some(bar) = plan.own_doing(position) {
                chart.lane(plan.lane_of(position)).push(bar);
            }
        }
        for story in &stories {
            chart.draw(&plan, story, &timeline.executors[story.id.executor].1);
        }
        chart.lanes.sort_by_key(|lane| {
            // Shorter first, so that worker 10 follows worker 9.
            let name = match &lane.place {
                Place::Queue => None,
                Place::Thread(name) => Some((name != "caller", name.len(), name.clone())),
            };
            (lane.executor, name)
        });
        chart
    }

    fn draw(&mut self, plan: &Plan<'_>, story: &Story, pool: &Snapshot) {
        let (executor, submitted) = (story.id.executor, plan.column[story.submitted]);
        let bar = |shape, from, to, ending| Bar::new(shape, &story.name, from, to, ending);
        let (last, ending) = match story.ended {
            Some((end, outcome)) => (plan.column[end], Ending::Outcome(outcome)),
            None => (plan.columns, Ending::Open),
        };
        if story.route() != Route::Caller {
            let never_placed =
                !story.was_queued() && story.started.is_none() && story.ended.is_some();
            let ending = if never_placed { ending } else { Ending::Plain };
            self.lane(plan.lane_of(story.submitted)).push(bar(
                Shape::Submission,
                submitted,
                submitted,
                ending,
            ));
        }
        if story.was_queued() {
            let queue = self.lane((Some(executor), Place::Queue));
            let (left, ending) = match story.started {
                Some(start) => (plan.column[start] - 1, Ending::Plain),
                // Its evictor has the slot in that column.
                None if ending == Ending::Outcome(Outcome::Discarded) => (last - 1, ending),
                None => (last, ending),
            };
            queue.push(bar(Shape::Waiting, submitted, left.max(submitted), ending));
            let ghost = plan.last_seen_in_slot(story);
            queue.extend(ghost.map(|seen| bar(Shape::Ghost, last + 1, seen, Ending::Plain)));
        }
        if let Some(start) = story.started {
            let mut running = bar(Shape::Running, plan.column[start], last, ending);
            let lane = match story.route() {
                Route::Caller => plan.lane_of(start),
                _ => (Some(executor), plan.thread(start)),
            };
            running.handed_over = plan.handed_over(story, start);
            self.lane(lane).push(running);
        }
        self.reasons.extend(
            reasons::reason(story, plan.stories, pool).map(|sentence| Reason {
                column: submitted,
                executor,
                is_loss: !matches!(story.route(), Route::Caller | Route::ExtraThread),
                sentence,
            }),
        );
    }

    fn lane(&mut self, (executor, place): (Option<usize>, Place)) -> &mut Vec<Bar> {
        let known = self
            .lanes
            .iter()
            .position(|lane| lane.executor == executor && lane.place == place);
        let position = known.unwrap_or_else(|| {
            self.lanes.push(Lane {
                executor,
                place,
                bars: Vec::new(),
            });
            self.lanes.len() - 1
        });
        &mut self.lanes[position].bars
    }
}
