//! A task from its claim to its end, wherever it runs.
//!
//! The order at the end is a promise: context restored and closure dropped, outcome counted,
//! handler run, place freed, and only then the handle resolved. So a caller that has its result
//! always finds the place that the task held.

use std::marker::PhantomData;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

use crate::cells::job::{Job, Runnable};
use crate::cells::state::Purpose;
use crate::cells::task::{Dismiss, Ending};
use crate::events::Outcome;
use crate::exit;
use crate::failure::{BoxError, Cause, Fault};
use crate::label::Label;
use crate::outlet::{Entry, Outlet, dispose};
use crate::panic::{Panic, catch, contain};
use crate::pool::{Pool, Tally};
use crate::stop;
use crate::sync::AtomicU64;
use crate::task_error::Dismissal;
use crate::trace::Trace;
use crate::work::Body;

/// Everything that travels with a task. Only the body has a size, unless the task is named or
/// the executor has decorators or observers.
pub(crate) struct Packet<L, B, X> {
    pub(crate) label: L,
    pub(crate) body: B,
    pub(crate) trace: X,
}

impl<L: Label, B: Send + 'static, X: Trace> Dismiss for Packet<L, B, X> {
    fn dismiss(self, pool: &Pool, why: Dismissal) {
        contain(|| drop(self.body));
        pool.counters.count_dismissal(why);
        self.trace.ended(pool, self.label.name(), why.into());
    }
}

/// What the running task occupies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Worker,
    /// One of a tokio executor's permits.
    Permit,
    /// The caller's own thread, a permit given back, or a worker that has retired.
    Nothing,
}

/// Where a task runs, and is counted.
pub(crate) struct Station<'a> {
    pub(crate) pool: &'a Arc<Pool>,
    pub(crate) tally: &'a Tally,
    pub(crate) place: Place,
}

impl Station<'_> {
    #[inline]
    pub(crate) fn free(&mut self) {
        match self.place {
            Place::Worker if self.pool.free_worker() => {}
            Place::Worker | Place::Nothing => self.place = Place::Nothing,
            Place::Permit => {
                self.pool.give_back_permit();
                self.place = Place::Nothing;
            }
        }
    }

    #[inline]
    fn count(&self, counter: &AtomicU64) {
        if self.place == Place::Worker {
            // Nobody else writes a worker's tally.
            counter.store(counter.load(Relaxed) + 1, Release);
        } else {
            counter.fetch_add(1, SeqCst);
        }
    }
}

/// Ends a task that never started.
pub(crate) fn dismiss<P: Dismiss, T, E>(entry: impl Entry<P, T, E>, pool: &Pool, why: Dismissal) {
    match entry.claim(Purpose::Dismiss) {
        Some((packet, outlet)) => {
            packet.dismiss(pool, why);
            note_if_unseen(pool, &outlet, why);
            outlet.resolve(Ending::Dismissed(why));
        }
        None => pool.counters.count_cancelled_leaving(),
    }
}

/// Ends a future that was dropped after it had started.
pub(crate) fn cut_short<T, E>(
    label: &impl Label,
    trace: impl Trace,
    outlet: impl Outlet<T, E>,
    station: &mut Station<'_>,
    why: Dismissal,
) {
    let pool = station.pool;
    // Freeing the place, or dropping the guest, publishes this.
    station.tally.started.fetch_sub(1, Relaxed);
    pool.counters.count_dismissal(why);
    trace.ended(pool, label.name(), why.into());
    note_if_unseen(pool, &outlet, why);
    station.free();
    outlet.resolve(Ending::Dismissed(why));
}

/// A task that is abandoned though nobody stopped its executor must not vanish without a word.
fn note_if_unseen<T, E>(pool: &Pool, outlet: &impl Outlet<T, E>, why: Dismissal) {
    if why == Dismissal::Abandoned && !pool.is_stopping() && outlet.is_unread() {
        exit::count_unseen_abandoned(pool);
    }
}

/// Claims the task and counts it as running. With `None`, it has ended and its place is free.
#[inline]
pub(crate) fn begin<N, L, B, X, T, E>(
    entry: N,
    station: &mut Station<'_>,
) -> Option<(Packet<L, B, X>, N::Outlet)>
where
    N: Entry<Packet<L, B, X>, T, E>,
    L: Label,
    B: Send + 'static,
    X: Trace,
{
    let pool = station.pool;
    if pool.is_stopping() {
        dismiss(entry, pool, Dismissal::Abandoned);
    } else if let Some((mut packet, outlet)) = entry.claim(Purpose::Run) {
        packet.trace.started(pool, packet.label.name());
        station.count(&station.tally.started);
        pool.tell_rest_watchers();
        return Some((packet, outlet));
    } else {
        pool.counters.count_cancelled_leaving();
    }
    station.free();
    None
}

/// Runs a closure, or one poll of a future, with its context installed and its stop flag in view.
#[inline]
pub(crate) fn step<R, T, E>(
    pool: &Arc<Pool>,
    label: &impl Label,
    trace: &mut impl Trace,
    outlet: &impl Outlet<T, E>,
    body: impl FnOnce() -> R,
) -> Result<R, Panic> {
    stop::in_task(outlet.state(), || trace.within(pool, label, || catch(body)))
}

#[inline]
pub(crate) fn conclude<T, E: Into<BoxError>>(
    result: Result<Result<T, E>, Panic>,
    label: impl Label,
    trace: impl Trace,
    outlet: impl Outlet<T, E>,
    station: &mut Station<'_>,
) {
    let pool = station.pool;
    let result = result
        .map_err(Cause::Panic)
        .and_then(|returned| returned.map_err(Cause::Error));
    station.count(if result.is_ok() {
        &station.tally.succeeded
    } else {
        &station.tally.failed
    });
    let span = result.is_err().then(|| trace.span(pool)).flatten();
    trace.ended(
        pool,
        label.name(),
        if result.is_ok() {
            Outcome::Succeeded
        } else {
            Outcome::Failed
        },
    );
    let mut ending = match result {
        Ok(value) => Ending::Value(value),
        Err(cause) => Ending::Failure(Fault::new(pool, cause, &label, span)),
    };
    if outlet.is_unread() {
        // No handle is left. What takes the ending's place only tells cancellers that it is over.
        dispose(Some(mem::replace(
            &mut ending,
            Ending::Dismissed(Dismissal::Abandoned),
        )));
    }
    station.free();
    outlet.resolve(ending);
}

/// Makes a queue entry of a task whose body is a closure.
#[inline]
pub(crate) fn job<L, B, X, T, E>(entry: impl Entry<Packet<L, B, X>, T, E>) -> Job
where
    L: Label,
    B: Body<T, E>,
    X: Trace,
    T: 'static,
    E: Into<BoxError> + 'static,
{
    Job::new(Closure(entry, PhantomData))
}

struct Closure<N, Types>(N, PhantomData<fn() -> Types>);

impl<N, L, B, X, T, E> Runnable for Closure<N, (L, B, X, T, E)>
where
    N: Entry<Packet<L, B, X>, T, E>,
    L: Label,
    B: Body<T, E>,
    X: Trace,
    T: 'static,
    E: Into<BoxError> + 'static,
{
    #[inline]
    fn run(self, station: &mut Station<'_>) {
        if let Some((
            Packet {
                label,
                body,
                mut trace,
            },
            outlet,
        )) = begin(self.0, station)
        {
            let result = step(station.pool, &label, &mut trace, &outlet, body);
            conclude(result, label, trace, outlet, station);
        }
    }

    fn dismiss(self, pool: &Pool, why: Dismissal) {
        dismiss(self.0, pool, why);
    }
}
