//! A task from its claim to its end, on whichever thread runs it.
//!
//! A task that has started ends in a fixed order, on which users can rely:
//!
//! 1. The decorators restore their context, and the closure is dropped.
//! 2. The outcome is counted, and observers are told.
//! 3. The failure handler runs, if the task failed and has no handle.
//! 4. The task's place in the pool is released.
//! 5. The handle resolves.
//!
//! So a caller that has its result finds the task counted, and finds its place free for the next.
//! Only a body that outlasts its deadline has its handle resolved first.

use std::mem;
use std::sync::Arc;

use super::completion::{Completion, StoredFailure, dispose};
use super::deadline::{MaybeDeadline, Timed};
use super::entry::{Delivery, Entry, Payload};
use super::label::Label;
use super::work::Body;
use crate::hooks::{BoxError, Cause, MaybeHooks, Outcome, TaskHooks};
use crate::pool::{Action, Admission, Job, Pool, RunContext, current};
use crate::raw::cell::TaskResult;
use crate::raw::{Dismissal, Purpose};
use crate::sync::panic::{Panic, catch, contain};

/// Builds the job of an admitted closure, hands it to the pool and returns the handle.
#[inline(always)]
pub(crate) fn dispatch_closure<D: Delivery<T, E>, L: Label, T, E>(
    pool: &Arc<Pool>,
    admission: Admission,
    payload: Payload<L, impl Body<T, E>, impl MaybeHooks>,
) -> D::Handle
where
    T: Send + 'static,
    E: Into<BoxError> + Send + 'static,
{
    if const { L::HAS_DEADLINE } {
        let (entry, task) = Timed::store(pool, payload);
        let handle = D::deliver(task);
        pool.dispatch(admission, closure_job(entry));
        handle
    } else {
        let (entry, handle) = D::store(pool, payload);
        pool.dispatch(admission, closure_job(entry));
        handle
    }
}

#[inline]
fn closure_job<N: Entry>(entry: N) -> Job
where
    N::Body: Body<N::Output, N::Error>,
{
    Job::new(move |action| match action {
        Action::Run(context) => {
            if let Some((body, mut task)) = start(entry, context) {
                let result = task.call(context.pool, body);
                task.finish(result, context);
            }
        }
        Action::Dismiss(pool, why) => dismiss(entry, pool, why),
    })
}

/// Claims a task and counts it as running. `None` if the task was cancelled or timed out, or the
/// pool is stopping; the task has then ended, and its place has been released.
#[inline]
pub(super) fn start<N: Entry>(entry: N, context: &RunContext<'_>) -> Option<(N::Body, Claimed<N>)> {
    let pool = context.pool;
    if pool.is_stopping() {
        dismiss(entry, pool, Dismissal::Abandoned);
    } else if let Some((body, mut task)) = entry.claim(Purpose::Run) {
        if let Some(hooks) = task.hooks.get() {
            hooks.started(&pool.hooks, task.label.name());
        }
        context.count_start();
        return Some((body, task));
    } else {
        pool.counters.count_cancelled_left_queue();
    }
    context.release_place();
    None
}

/// Ends a task that has not started. Its place, if it has one, is the caller's to release.
#[cold]
pub(super) fn dismiss(entry: impl Entry, pool: &Pool, why: Dismissal) {
    let Some((body, task)) = entry.claim(Purpose::Dismiss) else {
        return pool.counters.count_cancelled_left_queue();
    };
    contain(|| drop(body));
    let completion = task.record_dismissal(pool, why);
    completion.complete(TaskResult::Dismissed(why));
}

/// Counts a dismissal and tells the observers.
pub(super) fn record_dismissal(
    pool: &Pool,
    name: Option<&str>,
    hooks: Option<&mut TaskHooks>,
    why: Dismissal,
) {
    pool.counters.count_dismissal(why);
    let outcome = match why {
        Dismissal::Cancelled => Outcome::Cancelled,
        Dismissal::Discarded => Outcome::Discarded,
        Dismissal::Abandoned => Outcome::Abandoned,
    };
    if let Some(hooks) = hooks {
        hooks.ended(&pool.hooks, name, outcome);
    }
}

/// Counts a timeout and tells the observers.
pub(super) fn record_timeout(pool: &Pool, name: Option<&str>, hooks: Option<&mut TaskHooks>) {
    pool.counters.count_timeout();
    if let Some(hooks) = hooks {
        hooks.ended(&pool.hooks, name, Outcome::TimedOut);
    }
}

/// What a body returned, or its panic.
type BodyResult<N> = Result<Result<<N as Entry>::Output, <N as Entry>::Error>, Panic>;

/// Everything of a claimed task but its body. Whoever holds it must end the task.
pub(crate) struct Claimed<N: Entry> {
    label: N::Label,
    hooks: N::Hooks,
    completion: Completion<N::Output, N::Error>,
    pub(super) deadline: N::Deadline,
}

impl<N: Entry> Claimed<N> {
    #[inline]
    pub(super) fn new(
        label: N::Label,
        hooks: N::Hooks,
        completion: Completion<N::Output, N::Error>,
        deadline: N::Deadline,
    ) -> Self {
        Self {
            label,
            hooks,
            completion,
            deadline,
        }
    }

    /// Calls a closure, or polls a future once. The decorators wrap the call, a panic is caught,
    /// and `stop_requested` answers for this task.
    #[inline]
    pub(super) fn call<R>(
        &mut self,
        pool: &Arc<Pool>,
        body: impl FnOnce() -> R,
    ) -> Result<R, Panic> {
        let state = self.deadline.state().or(self.completion.state());
        current::in_task(state, || match self.hooks.get() {
            None => catch(body),
            Some(hooks) => hooks.decorate(&pool.hooks, body, |panic, span| {
                StoredFailure::<BoxError>::new(pool, Cause::Panic(panic), &self.label, span)
                    .report();
            }),
        })
    }

    /// Ends a task whose body has returned or panicked, in the order that this module describes.
    #[inline]
    pub(super) fn finish(mut self, result: BodyResult<N>, context: &RunContext<'_>) {
        if !self.deadline.disarm(&mut self.completion) {
            return self.finish_late(Some(result), context);
        }
        let Self {
            label,
            mut hooks,
            completion,
            ..
        } = self;
        let pool = context.pool;
        let succeeded = matches!(result, Ok(Ok(_)));
        context.count_end(succeeded);
        let mut fail = |cause| {
            let mut span = None;
            if let Some(hooks) = hooks.get() {
                span = hooks.span(&pool.hooks);
                hooks.ended(&pool.hooks, label.name(), Outcome::Failed);
            }
            StoredFailure::new(pool, cause, &label, span)
        };
        let mut result = match result {
            Ok(Ok(value)) => TaskResult::Value(value),
            Ok(Err(error)) => TaskResult::Failure(fail(Cause::Error(error))),
            Err(panic) => TaskResult::Failure(fail(Cause::Panic(panic))),
        };
        if succeeded && let Some(hooks) = hooks.get() {
            hooks.ended(&pool.hooks, label.name(), Outcome::Succeeded);
        }
        if !completion.has_reader() {
            // The failure handler must run before the place is released. The cell must still be
            // ended afterwards, for its cancellers to see, so it gets a result that nobody reads.
            let placeholder = TaskResult::Dismissed(Dismissal::Abandoned);
            dispose(Some(mem::replace(&mut result, placeholder)));
        }
        context.release_place();
        completion.complete(result);
    }

    /// Ends a task whose handle the timer has resolved. `result` is `None` for a dropped future.
    #[cold]
    fn finish_late(mut self, result: Option<BodyResult<N>>, context: &RunContext<'_>) {
        let pool = context.pool;
        let span = self.hooks.get().and_then(|hooks| hooks.span(&pool.hooks));
        context.undo_start();
        record_timeout(pool, self.label.name(), self.hooks.get());
        let fail = |cause| TaskResult::Failure(StoredFailure::new(pool, cause, &self.label, span));
        dispose(result.map(|result| match result {
            Ok(Ok(value)) => TaskResult::Value(value),
            Ok(Err(error)) => fail(Cause::Error(error)),
            Err(panic) => fail(Cause::Panic(panic)),
        }));
        context.release_place();
    }

    /// Ends a task whose future was dropped after it had started: for its deadline if that has
    /// passed, and otherwise for `why`.
    pub(super) fn dismiss_started(mut self, context: &RunContext<'_>, why: Dismissal) {
        if !self.deadline.disarm(&mut self.completion) {
            return self.finish_late(None, context);
        }
        context.undo_start();
        let completion = self.record_dismissal(context.pool, why);
        context.release_place();
        completion.complete(TaskResult::Dismissed(why));
    }

    fn record_dismissal(mut self, pool: &Pool, why: Dismissal) -> Completion<N::Output, N::Error> {
        record_dismissal(pool, self.label.name(), self.hooks.get(), why);
        // If nobody stopped the executor, then tokio dropped the task. With no handle to say so,
        // the loss would go unnoticed, so it is reported when the process exits.
        if why == Dismissal::Abandoned && !pool.is_stopping() && !self.completion.has_reader() {
            pool.count_unreported_abandoned();
        }
        self.completion
    }
}
