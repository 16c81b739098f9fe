//! From events to what became of each task. Moments are positions in the timeline.

use bounded_executor::{Moment, Outcome, Placement, Route};

use crate::timeline::{Entry, Happening, TaskId};
use crate::ui::text::clipped;

const MAX_NAME_CHARS: usize = 200;

pub struct Story {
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

impl Story {
    pub fn route(&self) -> Route {
        self.placement.route
    }

    pub fn was_queued(&self) -> bool {
        matches!(self.route(), Route::Queue | Route::EvictingOldest)
    }

    pub fn was_turned_away(&self) -> bool {
        matches!(self.route(), Route::Refused(_) | Route::Discarded)
    }

    /// Whether it had a thread or a slot of the executor that `newcomer` was offered to.
    pub fn is_ahead_of(&self, newcomer: &Self) -> bool {
        self.id.executor == newcomer.id.executor
            && self.route() != Route::Caller
            && !self.was_turned_away()
            && self.submitted < newcomer.submitted
            && self.ended.is_none_or(|(end, _)| end > newcomer.submitted)
    }

    pub fn is_waiting_at(&self, moment: usize) -> bool {
        self.was_queued() && self.started.is_none_or(|start| start > moment)
    }

    /// How many queue slots were filled when it came.
    pub fn slots_ahead(&self) -> usize {
        let own = usize::from(self.route() == Route::Queue);
        self.placement.queue_len.saturating_sub(own)
    }

    /// How many of those slots no task was waiting in. Cancelled tasks keep theirs.
    pub fn stale_slots_ahead(&self, stories: &[Self]) -> usize {
        let is_waiting =
            |other: &&Self| other.is_ahead_of(self) && other.is_waiting_at(self.submitted);
        self.slots_ahead()
            .saturating_sub(stories.iter().filter(is_waiting).count())
    }

    /// Whether it was cancelled in the queue that `newcomer` was later offered to.
    pub fn was_cancelled_before(&self, newcomer: &Self) -> bool {
        self.id.executor == newcomer.id.executor
            && self.was_queued()
            && matches!(self.ended, Some((end, Outcome::Cancelled)) if end < newcomer.submitted)
    }
}

pub fn stories(entries: &[Entry]) -> Vec<Story> {
    let mut stories = Vec::<Story>::new();
    for (submitted, entry) in entries.iter().enumerate() {
        let Happening::Submitted {
            task,
            name,
            placement,
            max,
        } = &entry.happening
        else {
            continue;
        };
        let mut story = Story {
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
            match later.happening {
                Happening::Task(id, Moment::Started) if id == *task => {
                    story.started = Some(position)
                }
                Happening::Task(id, Moment::Ended(how)) if id == *task => {
                    story.ended = Some((position, how))
                }
                _ => {}
            }
        }
        // An eviction is part of the submission, so it is the next thing that this thread reports.
        let mut later = entries[submitted + 1..].iter();
        if story.route() == Route::EvictingOldest
            && let Some(next) = later.find(|next| next.thread.id() == entry.thread.id())
            && let Happening::Task(oldest, Moment::Ended(Outcome::Discarded)) = next.happening
        {
            story.evicted = Some(oldest);
        }
        stories.push(story);
    }
    number_namesakes(&mut stories);
    stories
}

fn number_namesakes(stories: &mut [Story]) {
    let names = Vec::from_iter(stories.iter().map(|story| story.name.clone()));
    for (position, story) in stories.iter_mut().enumerate() {
        let count = |names: &[String]| names.iter().filter(|name| **name == story.name).count();
        if count(&names) > 1 {
            story.name = format!("{} #{}", story.name, count(&names[..=position]));
        }
    }
}
