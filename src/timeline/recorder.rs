//! Observes executors, and writes what they report into a timeline.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, ThreadId};

use bounded_executor::{Builder, Event, Executor};

use super::{Entry, EntryKind, TaskId, ThreadKind, Timeline};

/// Past this many entries, recording stops at the next submission, span or action. Until then
/// starts and ends are still recorded, so that the last submission is not drawn without its result.
pub const MAX_EVENTS: usize = 200;

#[derive(Clone, Default)]
pub struct Recorder(Arc<Mutex<Recording>>);

#[derive(Default)]
struct Recording {
    timeline: Timeline,
    executors: Vec<Executor>,
    /// The thread that runs the experiment or the script. It is the first to use the recorder,
    /// because no task can run until it has built an executor.
    caller: Option<ThreadId>,
}

impl Recorder {
    /// Builds an executor whose events are recorded, and keeps it until [`take`](Self::take).
    pub fn build(&self, executor: Builder) -> anyhow::Result<Executor> {
        let position = Arc::new(OnceLock::new());
        let (recording, its_position) = (Arc::downgrade(&self.0), Arc::clone(&position));
        let executor = executor.observer(move |event| {
            if let Some((recording, &executor)) = recording.upgrade().zip(its_position.get()) {
                Self(recording).lock().observe(executor, event);
            }
        });
        let executor = executor.build()?;
        let mut recording = self.lock();
        position.get_or_init(|| recording.executors.len());
        recording.executors.push(executor.clone());
        let described = (executor.name().into(), executor.snapshot());
        recording.timeline.executors.push(described);
        Ok(executor)
    }

    /// Marks this thread as holding something, such as a transaction, while `during` runs.
    pub async fn span<T>(&self, name: &'static str, during: impl Future<Output = T>) -> T {
        let beginning = self.lock().record(EntryKind::SpanBegins(name));
        let result = during.await;
        self.lock().record(EntryKind::SpanEnds(beginning));
        result
    }

    /// Marks something that this thread is about to do, such as a shutdown.
    pub fn action(&self, what: impl Into<String>) {
        self.lock().record(EntryKind::Action(what.into()));
    }

    /// Ends the recording.
    pub fn take(&self) -> Timeline {
        let recording = std::mem::take(&mut *self.lock());
        recording.timeline
    }

    fn lock(&self) -> MutexGuard<'_, Recording> {
        let mut recording = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        recording
            .caller
            .get_or_insert_with(|| thread::current().id());
        recording
    }
}

impl Recording {
    fn observe(&mut self, executor: usize, event: &Event<'_>) {
        // An executor may outlive the timeline that it belonged to.
        let Some(source) = self.executors.get(executor) else {
            return;
        };
        let number = event.id;
        let task = TaskId { executor, number };
        self.record(match event.placement {
            Some(placement) if self.timeline.omitted == 0 => EntryKind::Submitted {
                task,
                name: event.name.map(str::to_owned),
                placement,
                max: source.snapshot().max,
            },
            _ => EntryKind::Task(task, event.moment),
        });
    }

    /// Returns the entry's position.
    fn record(&mut self, kind: EntryKind) -> usize {
        let Timeline {
            entries, omitted, ..
        } = &mut self.timeline;
        let position = entries.len();
        let follows_earlier_entry = matches!(kind, EntryKind::Task(..) | EntryKind::SpanEnds(_));
        if *omitted > 0 || (position >= MAX_EVENTS && !follows_earlier_entry) {
            *omitted += 1;
            return position;
        }
        let thread = thread::current();
        let thread_kind = if self.caller == Some(thread.id()) {
            ThreadKind::Caller
        } else if tokio::task::try_id().is_some() {
            // Only a runtime's own threads run tokio tasks. `block_on` makes no task.
            ThreadKind::Runtime
        } else {
            ThreadKind::Other
        };
        entries.push(Entry {
            kind,
            thread,
            thread_kind,
        });
        position
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_threads_kind_does_not_depend_on_its_name() {
        let recorder = Recorder::default();
        recorder.action("on the first thread");
        for name in ["caller", "main", "tokio"] {
            let recorder = recorder.clone();
            let thread = thread::Builder::new().name(name.into());
            let thread = thread.spawn(move || recorder.action(name)).unwrap();
            thread.join().unwrap();
        }
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("caller")
            .build()
            .unwrap();
        let in_task = recorder.clone();
        let task = runtime.spawn(async move { in_task.action("in a tokio task") });
        runtime.block_on(task).unwrap();

        use ThreadKind::{Caller, Other, Runtime};
        let kinds = recorder
            .take()
            .entries
            .into_iter()
            .map(|entry| entry.thread_kind);
        assert_eq!(
            Vec::from_iter(kinds),
            [Caller, Other, Other, Other, Runtime]
        );
    }
}
