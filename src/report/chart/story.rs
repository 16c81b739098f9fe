//! From events to what became of each task. Moments are positions in the timeline.

use bounded_executor::{Capacity, Moment, Outcome, Policy, Snapshot};

use crate::timeline::{Entry, Found, Happening, TaskId};

/// Where admission sent a task. No event says so: `Submitted` comes before the decision.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Thread,
    /// A thread above the core size, started because the queue was full.
    ExtraThread,
    Queue,
    Caller,
    Refused,
    Discarded,
}

pub struct Story<'a> {
    pub id: TaskId,
    pub name: String,
    pub found: &'a Found,
    pub route: Route,
    pub submitted: usize,
    pub started: Option<usize>,
    pub ended: Option<(usize, Outcome)>,
    /// The queued task that was discarded to make room for this one.
    pub evicted: Option<TaskId>,
}

impl Story<'_> {
    /// Whether it had a thread or a slot of the executor that `newcomer` was offered to.
    pub fn is_ahead_of(&self, newcomer: &Self) -> bool {
        self.id.executor == newcomer.id.executor
            && matches!(
                self.route,
                Route::Thread | Route::ExtraThread | Route::Queue
            )
            && self.submitted < newcomer.submitted
            && self.ended.is_none_or(|(end, _)| end > newcomer.submitted)
    }

    pub fn is_waiting_at(&self, moment: usize) -> bool {
        self.route == Route::Queue && self.started.is_none_or(|start| start > moment)
    }
}

pub fn stories(entries: &[Entry]) -> Vec<Story<'_>> {
    let mut stories = Vec::<Story<'_>>::new();
    for (submitted, entry) in entries.iter().enumerate() {
        let Happening::Submitted { task, name, found } = &entry.happening else {
            continue;
        };
        let mut story = Story {
            id: *task,
            name: name
                .clone()
                .unwrap_or_else(|| format!("task {}", task.number)),
            found,
            route: Route::Thread,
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
        // A policy acts inside the submission, so it is the next thing that this thread reports.
        let mut later = entries[submitted + 1..].iter();
        let answer = later.find(|next| next.thread.id() == entry.thread.id());
        story.route = match answer.map(|answer| &answer.happening) {
            Some(&Happening::Task(id, moment)) if id == *task => match moment {
                Moment::Ended(Outcome::Refused) => Some(Route::Refused),
                Moment::Ended(Outcome::Discarded) => Some(Route::Discarded),
                Moment::Started if found.pool.policy == Policy::CallerRuns => Some(Route::Caller),
                _ => None,
            },
            Some(&Happening::Task(oldest, Moment::Ended(Outcome::Discarded))) => {
                story.evicted = Some(oldest);
                Some(Route::Queue)
            }
            _ => None,
        }
        .unwrap_or_else(|| {
            let ahead = stories.iter().filter(|other| other.is_ahead_of(&story));
            admitted(&found.pool, ahead.count())
        });
        stories.push(story);
    }
    number_namesakes(&mut stories);
    stories
}

/// The order of admission: core thread, idle thread, queue, extra thread.
fn admitted(pool: &Snapshot, ahead: usize) -> Route {
    let is_full = matches!(pool.queue, Capacity::Bounded(slots) if pool.queue_len >= slots);
    if pool.threads < pool.core.max(1) || ahead < pool.threads {
        Route::Thread
    } else if is_full && pool.threads < pool.max && pool.core > 0 {
        Route::ExtraThread
    } else if pool.queue == Capacity::Bounded(0) || (is_full && pool.threads < pool.max) {
        Route::Thread
    } else {
        Route::Queue
    }
}

fn number_namesakes(stories: &mut [Story<'_>]) {
    let names = Vec::from_iter(stories.iter().map(|story| story.name.clone()));
    for (position, story) in stories.iter_mut().enumerate() {
        let count = |names: &[String]| names.iter().filter(|name| **name == story.name).count();
        if count(&names) > 1 {
            story.name = format!("{} #{}", story.name, count(&names[..=position]));
        }
    }
}
