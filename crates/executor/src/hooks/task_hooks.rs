//! Calls an executor's decorators and observers for one task.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::Hooks;
use super::context::{Contexts, ErasedDecorator, SpanContext};
use super::events::{Event, Moment, Outcome, Placement};
use crate::sync::panic::{Panic, catch, contain};

/// An `Option<TaskHooks>` that is decided at compile time: either [`TaskHooks`] or [`NoHooks`].
///
/// Most executors have no decorators or observers. A real `Option` would make their tasks too large
/// for a queue slot, so that each needed an allocation. With `NoHooks` a task carries no bytes for
/// hooks, and the code that calls them is compiled away.
pub(crate) trait MaybeHooks: Send + 'static {
    /// Called on the submitting thread, before admission.
    fn capture(hooks: &Hooks) -> Self;

    fn get(&mut self) -> Option<&mut TaskHooks>;
}

pub(crate) struct NoHooks;

impl MaybeHooks for NoHooks {
    #[inline]
    fn capture(_: &Hooks) -> Self {
        Self
    }

    #[inline]
    fn get(&mut self) -> Option<&mut TaskHooks> {
        None
    }
}

/// What a task carries for its executor's decorators and observers.
///
/// The calls come in this order: `capture`, `submitted`, then `started` and `decorate` if the task
/// runs, and `ended`.
pub(crate) struct TaskHooks {
    contexts: Contexts,
    /// Set if a decorator panicked in `capture`. The body must not run without its context, so the
    /// task will fail with this panic.
    capture_panic: Option<Box<Panic>>,
    /// Present if the executor has observers.
    events: Option<EventSource>,
}

struct EventSource {
    task_id: u64,
    /// The time of the task's previous event.
    previous: Instant,
}

impl EventSource {
    fn emit(
        &self,
        hooks: &Hooks,
        name: Option<&str>,
        moment: Moment,
        placement: Option<Placement>,
        at: Instant,
    ) {
        let event = Event {
            executor: &hooks.executor,
            id: self.task_id,
            name,
            moment,
            placement,
            at,
            since_previous: at - self.previous,
        };
        for observer in &hooks.observers {
            contain(|| observer(&event));
        }
    }
}

impl MaybeHooks for TaskHooks {
    fn capture(hooks: &Hooks) -> Self {
        let events = (!hooks.observers.is_empty()).then(|| EventSource {
            task_id: hooks.last_id.fetch_add(1, Relaxed) + 1,
            previous: Instant::now(),
        });
        let decorators = hooks.decorators.iter();
        let captured = catch(|| decorators.rfold(None, |inner, outer| outer.capture_around(inner)));
        let (contexts, capture_panic) = match captured {
            Ok(contexts) => (contexts, None),
            Err(panic) => (None, Some(Box::new(panic))),
        };
        Self {
            contexts,
            capture_panic,
            events,
        }
    }

    #[inline]
    fn get(&mut self) -> Option<&mut TaskHooks> {
        Some(self)
    }
}

impl TaskHooks {
    /// Called after admission has decided, and before any other thread can reach the task.
    #[inline]
    pub(crate) fn submitted(
        &self,
        hooks: &Hooks,
        name: Option<&str>,
        placement: impl FnOnce() -> Placement,
    ) {
        if let Some(events) = &self.events {
            let placement = Some(placement());
            events.emit(hooks, name, Moment::Submitted, placement, events.previous);
        }
    }

    #[inline]
    pub(crate) fn started(&mut self, hooks: &Hooks, name: Option<&str>) {
        self.emit(hooks, name, Moment::Started);
    }

    /// Calls `body` inside every decorator, and catches panics.
    ///
    /// If a decorator panics after the body has run, the body's result stands. The panic then goes
    /// to `report_late_panic`, with the task's span.
    pub(crate) fn decorate<R>(
        &mut self,
        hooks: &Hooks,
        body: impl FnOnce() -> R,
        report_late_panic: impl FnOnce(Panic, Option<SpanContext>),
    ) -> Result<R, Panic> {
        let (mut body, mut result) = (Some(body), None);
        let decorated = match self.capture_panic.take() {
            Some(panic) => Err(*panic),
            None => nest(&hooks.decorators, &mut self.contexts, &mut || {
                if let Some(body) = body.take() {
                    result = Some(catch(body));
                }
            }),
        };
        contain(|| drop(body));
        match (result, decorated) {
            (Some(result), Ok(())) => result,
            (Some(result), Err(panic)) => {
                report_late_panic(panic, self.span(hooks));
                result
            }
            (None, Err(panic)) => Err(panic),
            (None, Ok(())) => catch(|| panic!("a decorator returned without running the task")),
        }
    }

    /// The span that the task runs in, for the report of its failure.
    pub(crate) fn span(&self, hooks: &Hooks) -> Option<SpanContext> {
        let mut contexts = &self.contexts;
        hooks.decorators.iter().find_map(|decorator| {
            let (own, inner) = decorator.split(contexts)?;
            contexts = inner;
            own.downcast_ref().cloned()
        })
    }

    /// Drops the captured contexts, and then tells the observers.
    pub(crate) fn ended(&mut self, hooks: &Hooks, name: Option<&str>, outcome: Outcome) {
        let mut contexts = self.contexts.take();
        for decorator in &hooks.decorators {
            contexts = decorator.drop_outermost(contexts);
        }
        contain(|| drop(self.capture_panic.take()));
        self.emit(hooks, name, Moment::Ended(outcome));
    }

    #[inline]
    fn emit(&mut self, hooks: &Hooks, name: Option<&str>, moment: Moment) {
        if let Some(events) = &mut self.events {
            let now = Instant::now();
            events.emit(hooks, name, moment, None, now);
            events.previous = now;
        }
    }
}

/// Calls `body` inside the decorators, of which the first is the outermost. A panic is caught at
/// each level, so that every outer decorator still restores what it replaced.
fn nest(
    decorators: &[Box<dyn ErasedDecorator>],
    contexts: &mut Contexts,
    body: &mut dyn FnMut(),
) -> Result<(), Panic> {
    let Some((outer, inner)) = decorators.split_first() else {
        body();
        return Ok(());
    };
    let mut nested = Ok(());
    catch(|| {
        outer.within(contexts, &mut |contexts| {
            nested = nest(inner, contexts, body)
        })
    })
    .and(nested)
}
