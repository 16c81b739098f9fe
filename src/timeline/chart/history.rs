//! Collects what became of each task from the timeline's entries.

use bounded_executor::{Moment, Outcome, Placement, Route};

use crate::timeline::{Entry, EntryKind, TaskId};
use crate::ui::text::clipped;

const MAX_NAME_CHARS: usize = 200;

/// `submitted`, `started` and `ended` are positions in the timeline.
pub struct TaskHistory {
    pub id: TaskId,
    pub name: String,
    pub placement: Placement,
    pub max: usize,
    pub submitted: usize,
    pub started: Option<usize>,
    pub ended: Option<(usize, Outcome)>,
    /// The queued task that was discarded to make room for this one.
    pub evicted: Option<TaskId>,
}

impl TaskHistory {
    pub fn route(&self) -> Route {
        self.placement.route
    }

    pub fn was_queued(&self) -> bool {
        matches!(self.route(), Route::Queue | Route::EvictingOldest)
    }

    pub fn was_rejected_or_discarded(&self) -> bool {
        matches!(self.route(), Route::Refused(_) | Route::Discarded)
    }

    /// Whether this task held a thread or a queue slot of the same executor when `newcomer` was submitted.
    pub fn is_ahead_of(&self, newcomer: &Self) -> bool {
        self.id.executor == newcomer.id.executor
            && self.route() != Route::Caller
            && !self.was_rejected_or_discarded()
            && self.submitted < newcomer.submitted
            && self.ended.is_none_or(|(end, _)| end > newcomer.submitted)
    }

    pub fn is_waiting_at(&self, position: usize) -> bool {
        self.was_queued() && self.started.is_none_or(|start| start > position)
    }

    /// How many queue slots were filled when this task was submitted.
    pub fn slots_ahead(&self) -> usize {
        let own = usize::from(self.route() == Route::Queue);
        self.placement.queue_len.saturating_sub(own)
    }

    /// How many of those slots held a cancelled task, which keeps its slot until a worker reaches it.
    pub fn cancelled_slots_ahead(&self, histories: &[Self]) -> usize {
        let is_waiting =
            |other: &&Self| other.is_ahead_of(self) && other.is_waiting_at(self.submitted);
        self.slots_ahead()
            .saturating_sub(histories.iter().filter(is_waiting).count())
    }

    /// Whether this task was cancelled in the same executor's queue before `newcomer` was submitted.
    pub fn was_cancelled_before(&self, newcomer: &Self) -> bool {
        self.id.executor == newcomer.id.executor
            && self.was_queued()
            && matches!(self.ended, Some((end, Outcome::Cancelled)) if end < newcomer.submitted)
    }
}

pub fn histories(entries: &[Entry]) -> Vec<TaskHistory> {
    let mut histories = Vec::<TaskHistory>::new();
    for (submitted, entry) in entries.iter().enumerate() {
        let EntryKind::Submitted {
            task,
            name,
            placement,
            max,
        } = &entry.kind
        else {
            continue;
        };
        let mut history = TaskHistory {
            id: *task,
            name: match name {
                Some(name) => clipped(name, MAX_NAME_CHARS),
                None => format!("task {}", task.number),
            },
            placement: *placement,
            max: *max,
            submitted,
            started: None,
            ended: None,
            evicted: None,
        };
        for (position, later) in entries.iter().enumerate().skip(submitted) {
            match later.kind {
                EntryKind::Task(id, Moment::Started) if id == *task => {
                    history.started = Some(position)
                }
                EntryKind::Task(id, Moment::Ended(how)) if id == *task => {
                    history.ended = Some((position, how))
                }
                _ => {}
            }
        }
        // An eviction is part of the submission, so it is the next thing that this thread reports.
        let mut later = entries[submitted + 1..].iter();
        if history.route() == Route::EvictingOldest
            && let Some(next) = later.find(|next| next.thread.id() == entry.thread.id())
            && let EntryKind::Task(oldest, Moment::Ended(Outcome::Discarded)) = next.kind
        {
            history.evicted = Some(oldest);
        }
        histories.push(history);
    }
    number_duplicate_names(&mut histories);
    histories
}

/// Tasks with the same name become `name #1`, `name #2` and so on.
fn number_duplicate_names(histories: &mut [TaskHistory]) {
    let names = Vec::from_iter(histories.iter().map(|history| history.name.clone()));
    for (position, history) in histories.iter_mut().enumerate() {
        let count = |names: &[String]| names.iter().filter(|name| **name == history.name).count();
        if count(&names) > 1 {
            history.name = format!("{} #{}", history.name, count(&names[..=position]));
        }
    }
}
