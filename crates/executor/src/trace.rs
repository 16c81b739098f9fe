//! The optional baggage of a task: captured context and the times for its events.
//!
//! An executor with neither decorators nor observers uses `()`, for which all of this compiles
//! to nothing.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use crate::context::{Contexts, Layer, SpanContext};
use crate::events::{Event, Moment, Outcome, Placement};
use crate::failure::{Cause, Fault};
use crate::label::Label;
use crate::panic::{Panic, catch, contain};
use crate::pool::Pool;

pub(crate) trait Trace: Send + Sized + 'static {
    /// Called on the submitting thread, before admission.
    fn capture(pool: &Pool) -> Self;

    /// Called after admission has decided, and before any other thread can reach the task.
    #[inline]
    fn submitted(&self, _: &Pool, _name: Option<&str>, _: impl FnOnce() -> Placement) {}

    #[inline]
    fn started(&mut self, _: &Pool, _name: Option<&str>) {}

    #[inline]
    fn within<R>(
        &mut self,
        _: &Arc<Pool>,
        _: &impl Label,
        body: impl FnOnce() -> Result<R, Panic>,
    ) -> Result<R, Panic> {
        body()
    }

    /// The span that the task runs in, for the report of its failure.
    #[inline]
    fn span(&self, _: &Pool) -> Option<SpanContext> {
        None
    }

    #[inline]
    fn ended(self, _: &Pool, _name: Option<&str>, _: Outcome) {}
}

impl Trace for () {
    #[inline]
    fn capture(_: &Pool) {}
}

pub(crate) struct Traced {
    contexts: Contexts,
    /// A capture panicked. The body must not run without its context, so the task fails with this.
    broken: Option<Box<Panic>>,
    /// Present if the executor has observers.
    clock: Option<Clock>,
}

struct Clock {
    id: u64,
    /// The time of the task's previous event.
    last: Instant,
}

impl Clock {
    fn emit(
        &self,
        pool: &Pool,
        name: Option<&str>,
        moment: Moment,
        placement: Option<Placement>,
        at: Instant,
    ) {
        let event = Event {
            executor: &pool.name,
            id: self.id,
            name,
            moment,
            placement,
            at,
            since_previous: at - self.last,
        };
        for observer in &pool.hooks.observers {
            contain(|| observer(&event));
        }
    }
}

impl Traced {
    fn emit(&mut self, pool: &Pool, name: Option<&str>, moment: Moment) {
        if let Some(clock) = &mut self.clock {
            let now = Instant::now();
            clock.emit(pool, name, moment, None, now);
            clock.last = now;
        }
    }
}

impl Trace for Traced {
    fn capture(pool: &Pool) -> Self {
        let clock = (!pool.hooks.observers.is_empty()).then(|| Clock {
            id: pool.counters.last_id.fetch_add(1, Relaxed) + 1,
            last: Instant::now(),
        });
        match catch(|| {
            pool.hooks
                .decorators
                .iter()
                .rfold(None, |inner, layer| layer.wrap(inner))
        }) {
            Ok(contexts) => Self {
                contexts,
                broken: None,
                clock,
            },
            Err(panic) => Self {
                contexts: None,
                broken: Some(Box::new(panic)),
                clock,
            },
        }
    }

    fn submitted(&self, pool: &Pool, name: Option<&str>, placement: impl FnOnce() -> Placement) {
        if let Some(clock) = &self.clock {
            clock.emit(pool, name, Moment::Submitted, Some(placement()), clock.last);
        }
    }

    fn started(&mut self, pool: &Pool, name: Option<&str>) {
        self.emit(pool, name, Moment::Started);
    }

    fn within<R>(
        &mut self,
        pool: &Arc<Pool>,
        label: &impl Label,
        body: impl FnOnce() -> Result<R, Panic>,
    ) -> Result<R, Panic> {
        let (mut body, mut result) = (Some(body), None);
        let decorated = match self.broken.take() {
            Some(panic) => Err(*panic),
            None => nest(&pool.hooks.decorators, &mut self.contexts, &mut || {
                if let Some(body) = body.take() {
                    result = Some(body());
                }
            }),
        };
        contain(|| drop(body));
        match (result, decorated) {
            (Some(result), Ok(())) => result,
            (Some(result), Err(panic)) => {
                // The body has run, so its result stands, and the panic needs another reader.
                Fault::<Infallible>::new(pool, Cause::Panic(panic), label, self.span(pool))
                    .report();
                result
            }
            (None, Err(panic)) => Err(panic),
            (None, Ok(())) => catch(|| panic!("a decorator returned without running the task")),
        }
    }

    fn span(&self, pool: &Pool) -> Option<SpanContext> {
        let mut contexts = &self.contexts;
        pool.hooks.decorators.iter().find_map(|layer| {
            let (own, inner) = layer.split(contexts)?;
            contexts = inner;
            own.downcast_ref().cloned()
        })
    }

    fn ended(mut self, pool: &Pool, name: Option<&str>, outcome: Outcome) {
        pool.hooks
            .decorators
            .iter()
            .fold(self.contexts.take(), |contexts, layer| {
                layer.unwrap(contexts)
            });
        contain(|| drop(self.broken.take()));
        self.emit(pool, name, Moment::Ended(outcome));
    }
}

/// Installs each context around the next. Nothing unwinds through an outer decorator, so each
/// one gets to restore what it replaced.
fn nest(
    layers: &[Box<dyn Layer>],
    contexts: &mut Contexts,
    body: &mut dyn FnMut(),
) -> Result<(), Panic> {
    let Some((outer, inner)) = layers.split_first() else {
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
