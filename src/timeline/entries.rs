//! A timeline is a list of entries. Other code refers to an entry by its position in that list.

use std::thread::Thread;

use bounded_executor::{Moment, Placement, Snapshot};

#[derive(Debug, Clone, Default)]
pub struct Timeline {
    /// Each executor's name, and its settings when it was built.
    pub executors: Vec<(String, Snapshot)>,
    pub entries: Vec<Entry>,
    /// How many events came after the recording was full.
    pub omitted: usize,
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub kind: EntryKind,
    /// The thread on which it happened.
    pub thread: Thread,
    pub thread_kind: ThreadKind,
}

#[derive(Debug, Clone)]
pub enum EntryKind {
    Submitted {
        task: TaskId,
        name: Option<String>,
        placement: Placement,
        /// The executor's max at that moment, which a resize changes.
        max: usize,
    },
    /// A task started or ended.
    Task(TaskId, Moment),
    /// The beginning of something that a thread holds, such as a transaction.
    SpanBegins(&'static str),
    /// The end of the span whose beginning is at this position.
    SpanEnds(usize),
    /// Something that the caller does, and that no executor reports.
    Action(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ThreadKind {
    /// The thread that runs the experiment or plays the script.
    Caller,
    /// One of tokio's threads, which belong to no executor.
    Runtime,
    /// Any other thread, which is usually an executor's worker.
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TaskId {
    /// A position in [`Timeline::executors`], because two executors may have one name.
    pub executor: usize,
    pub number: u64,
}

impl Entry {
    pub fn executor(&self) -> Option<usize> {
        match self.kind {
            EntryKind::Submitted { task, .. } | EntryKind::Task(task, _) => Some(task.executor),
            _ => None,
        }
    }

    pub fn ends_task(&self, task: TaskId) -> bool {
        matches!(self.kind, EntryKind::Task(id, Moment::Ended(_)) if id == task)
    }

    pub fn ends_span(&self, beginning: usize) -> bool {
        matches!(self.kind, EntryKind::SpanEnds(began) if began == beginning)
    }
}
