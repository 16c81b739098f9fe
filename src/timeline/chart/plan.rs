//! Gives each event its column and its lane.

use bounded_executor::{Moment, Outcome, Route};

use super::lanes::{Bar, Ending, Place, Shape};
use super::story::Story;
use crate::timeline::{Entry, Happening};

/// The name of the async runtime's threads, which belong to no executor.
const RUNTIME_THREAD: &str = "tokio";

pub struct Plan<'a> {
    pub entries: &'a [Entry],
    pub stories: &'a [Story],
    /// Each entry's column, from 1.
    pub column: Vec<usize>,
    pub columns: usize,
}

impl<'a> Plan<'a> {
    pub fn new(entries: &'a [Entry], stories: &'a [Story]) -> Self {
        let mut plan = Self {
            entries,
            stories,
            column: Vec::new(),
            columns: 0,
        };
        for position in 0..entries.len() {
            let column = plan
                .cause(position)
                .map_or(plan.columns + 1, |cause| plan.column[cause]);
            plan.columns = plan.columns.max(column);
            plan.column.push(column);
        }
        plan
    }

    /// The entry whose immediate effect this one is. The two share a column.
    fn cause(&self, position: usize) -> Option<usize> {
        let Happening::Task(task, moment) = self.entries[position].happening else {
            return None;
        };
        let previous = position.checked_sub(1)?;
        let own = self.stories.iter().find(|story| story.id == task)?;
        let evictor = self
            .stories
            .iter()
            .find(|story| story.evicted == Some(task));
        match (moment, own.route()) {
            (Moment::Ended(_), Route::Refused(_) | Route::Discarded)
            | (Moment::Started, Route::Caller) => Some(own.submitted),
            (Moment::Started, _) if !own.was_queued() && previous == own.submitted => {
                Some(previous)
            }
            (Moment::Ended(Outcome::Discarded), _) => evictor.map(|evictor| evictor.submitted),
            _ => {
                matches!(self.entries[previous].happening, Happening::Action(_)).then_some(previous)
            }
        }
    }

    pub fn thread(&self, position: usize) -> Place {
        Place::Thread(match self.entries[position].thread.name() {
            Some("main") => "caller".into(),
            name => name.unwrap_or("unnamed").into(),
        })
    }

    /// The lane of an entry's thread, which is a worker's own lane when a task submits another.
    pub fn lane_of(&self, position: usize) -> (Option<usize>, Place) {
        let thread = &self.entries[position].thread;
        let ran_there = self.stories.iter().find(|story| {
            story.route() != Route::Caller
                && story
                    .started
                    .is_some_and(|start| self.entries[start].thread.id() == thread.id())
        });
        let owner = ran_there.filter(|_| thread.name() != Some(RUNTIME_THREAD));
        (owner.map(|story| story.id.executor), self.thread(position))
    }

    /// The column from which a task that never queued had its thread, if that is before its start.
    pub fn handed_over(&self, story: &Story, start: usize) -> Option<usize> {
        let thread = &self.entries[start].thread;
        // A worker that has just ended a task may get there before the idle one.
        let last_busy = self.entries[..start]
            .iter()
            .rposition(|entry| entry.thread.id() == thread.id());
        let free = last_busy
            .filter(|_| thread.name() != Some(RUNTIME_THREAD))
            .map_or(0, |busy| self.column[busy] + 1);
        let since = free.max(self.column[story.submitted]);
        (!story.was_queued() && since < self.column[start]).then_some(since)
    }

    /// The bar of an entry that is no task's.
    pub fn own_doing(&self, position: usize) -> Option<Bar> {
        let column = self.column[position];
        match &self.entries[position].happening {
            Happening::Action(what) => {
                Some(Bar::new(Shape::Action, what, column, column, Ending::Plain))
            }
            Happening::SpanBegins(name) => {
                let ends_it = |entry: &Entry| entry.ends_span(position);
                Some(match self.entries.iter().position(ends_it) {
                    Some(end) => {
                        Bar::new(Shape::Span, name, column, self.column[end], Ending::Plain)
                    }
                    None => Bar::new(Shape::Span, name, column, self.columns, Ending::Open),
                })
            }
            _ => None,
        }
    }

    /// The last column at which a submission found this cancelled task's slot still filled.
    /// No event marks the moment when a worker clears it away.
    pub fn last_seen_in_slot(&self, story: &Story) -> Option<usize> {
        let witness = self.stories.iter().rfind(|witness| {
            // The queue is first in, first out, so the cancelled tasks that remain are the newest.
            let newer = self.stories.iter().filter(|task| {
                task.submitted > story.submitted && task.was_cancelled_before(witness)
            });
            story.was_cancelled_before(witness)
                && witness.stale_slots_ahead(self.stories) > newer.count()
        })?;
        // Under discard-oldest, the witness may have taken that very slot.
        let took_it = witness.route() == Route::EvictingOldest && witness.evicted.is_none();
        let seen = self.column[witness.submitted] - usize::from(took_it);
        story
            .ended
            .is_some_and(|(end, _)| self.column[end] < seen)
            .then_some(seen)
    }
}
