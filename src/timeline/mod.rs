//! What happened, in order: the part of a run's record that the pictures are drawn from.

mod chart;
mod html;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, Thread};

use bounded_executor::{Builder, Event, Executor, Moment, Placement, Snapshot};

pub use html::picture;

/// Past this many events, recording stops at the next submission, so that none lacks its answer.
pub const MOST_EVENTS: usize = 200;

/// Names repeat, so an executor is its position in [`Timeline::executors`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TaskId {
    pub executor: usize,
    pub number: u64,
}

#[derive(Debug, Clone)]
pub enum Happening {
    Submitted {
        task: TaskId,
        name: Option<String>,
        placement: Placement,
        /// The executor's max at that moment, which a resize changes.
        max: usize,
    },
    Task(TaskId, Moment),
    /// The beginning of something that a thread holds, such as a transaction.
    SpanBegins(&'static str),
    /// The end of the span that began at this entry.
    SpanEnds(usize),
    /// Something that the caller does, and that no executor reports.
    Action(String),
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub thread: Thread,
    pub happening: Happening,
}

impl Entry {
    pub fn executor(&self) -> Option<usize> {
        match self.happening {
            Happening::Submitted { task, .. } | Happening::Task(task, _) => Some(task.executor),
            _ => None,
        }
    }

    pub fn ends_task(&self, task: TaskId) -> bool {
        matches!(self.happening, Happening::Task(id, Moment::Ended(_)) if id == task)
    }

    pub fn ends_span(&self, beginning: usize) -> bool {
        matches!(self.happening, Happening::SpanEnds(began) if began == beginning)
    }
}

#[derive(Debug, Clone, Default)]
pub struct Timeline {
    /// Each executor's name, and its settings when it was built.
    pub executors: Vec<(String, Snapshot)>,
    pub entries: Vec<Entry>,
    /// How many later events were only counted.
    pub omitted: usize,
}

#[derive(Default)]
struct Tape {
    timeline: Timeline,
    executors: Vec<Executor>,
}

#[derive(Clone, Default)]
pub struct Recorder(Arc<Mutex<Tape>>);

impl Recorder {
    /// Builds an executor whose events are recorded, and keeps it until [`take`](Self::take).
    pub fn build(&self, executor: Builder) -> anyhow::Result<Executor> {
        let position = Arc::new(OnceLock::new());
        let (tape, its_position) = (Arc::downgrade(&self.0), Arc::clone(&position));
        let executor = executor.observer(move |event| {
            if let Some((tape, &executor)) = tape.upgrade().zip(its_position.get()) {
                Self(tape).tape().observe(executor, event);
            }
        });
        let executor = executor.build()?;
        let mut tape = self.tape();
        position.get_or_init(|| tape.executors.len());
        tape.executors.push(executor.clone());
        let described = (executor.name().into(), executor.snapshot());
        tape.timeline.executors.push(described);
        Ok(executor)
    }

    pub async fn span<T>(&self, name: &'static str, during: impl Future<Output = T>) -> T {
        let beginning = self.tape().record(Happening::SpanBegins(name));
        let result = during.await;
        self.tape().record(Happening::SpanEnds(beginning));
        result
    }

    /// Marks something that this thread is about to do, such as a shutdown.
    pub fn action(&self, what: impl Into<String>) {
        self.tape().record(Happening::Action(what.into()));
    }

    pub fn take(&self) -> Timeline {
        let tape = std::mem::take(&mut *self.tape());
        tape.timeline
    }

    fn tape(&self) -> MutexGuard<'_, Tape> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Tape {
    fn observe(&mut self, executor: usize, event: &Event<'_>) {
        // An executor may outlive the timeline that it belonged to.
        let Some(source) = self.executors.get(executor) else {
            return;
        };
        let number = event.id;
        let task = TaskId { executor, number };
        self.record(match event.placement {
            Some(placement) if self.timeline.omitted == 0 => Happening::Submitted {
                task,
                name: event.name.map(str::to_owned),
                placement,
                max: source.snapshot().max,
            },
            _ => Happening::Task(task, event.moment),
        });
    }

    /// Returns the entry's position.
    fn record(&mut self, happening: Happening) -> usize {
        let Timeline {
            entries, omitted, ..
        } = &mut self.timeline;
        let position = entries.len();
        let is_answer = matches!(happening, Happening::Task(..) | Happening::SpanEnds(_));
        if *omitted > 0 || (position >= MOST_EVENTS && !is_answer) {
            *omitted += 1;
        } else {
            let thread = thread::current();
            entries.push(Entry { thread, happening });
        }
        position
    }
}
