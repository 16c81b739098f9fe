//! Gives each event its column and its lane.

use bounded_executor::{Moment, Outcome, Route};

use super::history::TaskHistory;
use super::lanes::{Bar, BarEnd, BarKind, LaneKind};
use crate::timeline::{Entry, EntryKind, ThreadKind};

pub struct Layout<'a> {
    pub entries: &'a [Entry],
    pub histories: &'a [TaskHistory],
    /// Each entry's column, from 1.
    pub column: Vec<usize>,
    pub columns: usize,
}

impl<'a> Layout<'a> {
    pub fn new(entries: &'a [Entry], histories: &'a [TaskHistory]) -> Self {
        let mut layout = Self {
            entries,
            histories,
            column: Vec::new(),
            columns: 0,
        };
        for position in 0..entries.len() {
            let column = layout
                .shares_column_with(position)
                .map_or(layout.columns + 1, |shares_column_with| {
                    layout.column[shares_column_with]
                });
            layout.columns = layout.columns.max(column);
            layout.column.push(column);
        }
        layout
    }

    /// An entry that is the immediate effect of another is drawn in that one's column, as a
    /// rejection is in the column of its submission. Returns the position of the other entry.
    fn shares_column_with(&self, position: usize) -> Option<usize> {
        let EntryKind::Task(task, moment) = self.entries[position].kind else {
            return None;
        };
        let previous = position.checked_sub(1)?;
        let own = self.histories.iter().find(|history| history.id == task)?;
        let evicting_task = self
            .histories
            .iter()
            .find(|history| history.evicted == Some(task));
        match (moment, own.route()) {
            (Moment::Ended(_), Route::Refused(_) | Route::Discarded)
            | (Moment::Started, Route::Caller) => Some(own.submitted),
            (Moment::Started, _) if !own.was_queued() && previous == own.submitted => {
                Some(previous)
            }
            (Moment::Ended(Outcome::Discarded), _) => {
                evicting_task.map(|evicting_task| evicting_task.submitted)
            }
            _ => matches!(self.entries[previous].kind, EntryKind::Action(_)).then_some(previous),
        }
    }

    pub fn thread(&self, position: usize) -> LaneKind {
        let entry = &self.entries[position];
        match entry.thread_kind {
            ThreadKind::Caller => LaneKind::Caller,
            _ => LaneKind::Thread(entry.thread.name().unwrap_or("unnamed").into()),
        }
    }

    /// The lane of an entry's thread, and the executor that owns the thread. It has an owner when
    /// it is a worker, as when one task submits another.
    pub fn lane_of(&self, position: usize) -> (Option<usize>, LaneKind) {
        let Entry {
            thread,
            thread_kind,
            ..
        } = &self.entries[position];
        let ran_there = self.histories.iter().find(|history| {
            history.route() != Route::Caller
                && history
                    .started
                    .is_some_and(|start| self.entries[start].thread.id() == thread.id())
        });
        let owner = ran_there.filter(|_| *thread_kind != ThreadKind::Runtime);
        (
            owner.map(|history| history.id.executor),
            self.thread(position),
        )
    }

    /// A task that skips the queue has a thread from its submission on, but other events may be
    /// recorded before it starts. Returns the first column of that gap, if there is one.
    pub fn assigned_at(&self, history: &TaskHistory, start: usize) -> Option<usize> {
        let Entry {
            thread,
            thread_kind,
            ..
        } = &self.entries[start];
        // The task may be taken by a worker that was still busy at the submission, and not by the
        // idle one that was woken for it. The gap then begins after that worker's previous event.
        let last_busy = self.entries[..start]
            .iter()
            .rposition(|entry| entry.thread.id() == thread.id());
        let free = last_busy
            .filter(|_| *thread_kind != ThreadKind::Runtime)
            .map_or(0, |busy| self.column[busy] + 1);
        let since = free.max(self.column[history.submitted]);
        (!history.was_queued() && since < self.column[start]).then_some(since)
    }

    /// The bar for an action or for the beginning of a span. Other entries have none of their own.
    pub fn action_or_span_bar(&self, position: usize) -> Option<Bar> {
        let column = self.column[position];
        match &self.entries[position].kind {
            EntryKind::Action(what) => Some(Bar::new(
                BarKind::Action,
                what,
                column,
                column,
                BarEnd::Plain,
            )),
            EntryKind::SpanBegins(name) => {
                let ends_it = |entry: &Entry| entry.ends_span(position);
                Some(match self.entries.iter().position(ends_it) {
                    Some(end) => {
                        Bar::new(BarKind::Span, name, column, self.column[end], BarEnd::Plain)
                    }
                    None => Bar::new(BarKind::Span, name, column, self.columns, BarEnd::Open),
                })
            }
            _ => None,
        }
    }

    /// The last column at which a submission found this cancelled task's slot still filled.
    /// No event marks the moment when a worker clears it away.
    pub fn last_seen_in_slot(&self, history: &TaskHistory) -> Option<usize> {
        let later = self.histories.iter().rfind(|later| {
            // The queue is first in, first out, so the cancelled tasks that remain are the newest.
            let newer = self.histories.iter().filter(|task| {
                task.submitted > history.submitted && task.was_cancelled_before(later)
            });
            history.was_cancelled_before(later)
                && later.cancelled_slots_ahead(self.histories) > newer.count()
        })?;
        // Under discard-oldest, the later submission may have taken over this very slot.
        let took_it = later.route() == Route::EvictingOldest && later.evicted.is_none();
        let seen = self.column[later.submitted] - usize::from(took_it);
        history
            .ended
            .is_some_and(|(end, _)| self.column[end] < seen)
            .then_some(seen)
    }
}
