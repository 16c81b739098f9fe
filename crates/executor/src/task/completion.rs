//! Where a task's result goes: to its handle, or to the failure handler if it is a failure that no
//! handle will read.

use std::sync::Arc;

use super::error::{TaskError, TimedOut};
use super::label::{Label, OwnedLabel};
use crate::hooks::context::{CurrentSpan, Decorator, SpanContext};
use crate::hooks::{BoxError, Cause, Failure};
use crate::pool::Pool;
use crate::raw::State;
use crate::raw::cell::{TaskResult, Writer};
use crate::sync::panic::contain;

/// A task's result as its cell holds it. The failure is boxed to keep the cell small.
pub(super) type StoredResult<T, E> = TaskResult<T, Box<StoredFailure<E>>>;

/// The receiver of one task's result.
pub(crate) enum Completion<T, E> {
    Handle(Writer<T, Box<StoredFailure<E>>>),
    Detached,
}

impl<T, E> Completion<T, E> {
    /// The state word of the task's cell. A detached task has no cell.
    #[inline]
    pub(super) fn state(&self) -> Option<&State> {
        match self {
            Self::Handle(writer) => Some(writer.state()),
            Self::Detached => None,
        }
    }

    /// False if the task is detached, or its handle has been dropped.
    #[inline]
    pub(super) fn has_reader(&self) -> bool {
        self.state()
            .is_some_and(|state| !state.load().handle_dropped())
    }

    /// Resolves the handle, or disposes of the result if there is none.
    #[inline]
    pub(super) fn complete(self, result: StoredResult<T, E>) {
        dispose(match self {
            Self::Handle(writer) => writer.write(result),
            Self::Detached => Some(result),
        });
    }
}

/// Gets rid of a result that nobody will read. A failure is reported, and a value is dropped.
#[inline]
pub(super) fn dispose<T, E>(unread: Option<StoredResult<T, E>>) {
    match unread {
        Some(TaskResult::Failure(failure)) => failure.report(),
        Some(TaskResult::Value(value)) => contain(|| drop(value)),
        Some(TaskResult::Dismissed(_)) | None => {}
    }
}

/// A failure that has not been seen yet. If the handle reads it, it becomes a [`TaskError`]. If the
/// handle is dropped first, it becomes a [`Failure`], so it carries all that the handler needs.
pub(crate) struct StoredFailure<E> {
    cause: StoredCause<E>,
    label: OwnedLabel,
    /// Kept here because `Task`'s `Drop` cannot require `E: Into<BoxError>`.
    into_boxed: fn(E) -> BoxError,
    pool: Arc<Pool>,
    /// The span that the task ran in, if its executor carries spans.
    span: Option<SpanContext>,
}

pub(super) enum StoredCause<E> {
    Body(Cause<E>),
    Deadline(TimedOut),
}

impl<E> From<Cause<E>> for StoredCause<E> {
    fn from(cause: Cause<E>) -> Self {
        Self::Body(cause)
    }
}

impl<E> From<TimedOut> for StoredCause<E> {
    fn from(timed_out: TimedOut) -> Self {
        Self::Deadline(timed_out)
    }
}

impl<E> StoredFailure<E> {
    #[cold]
    pub(super) fn new(
        pool: &Arc<Pool>,
        cause: impl Into<StoredCause<E>>,
        label: &impl Label,
        span: Option<SpanContext>,
    ) -> Box<Self>
    where
        E: Into<BoxError>,
    {
        Box::new(Self {
            cause: cause.into(),
            label: OwnedLabel::of(label),
            into_boxed: E::into,
            pool: Arc::clone(pool),
            span,
        })
    }

    pub(super) fn into_error(self) -> TaskError<E> {
        match self.cause {
            StoredCause::Body(Cause::Error(error)) => TaskError::Failed(error),
            StoredCause::Body(Cause::Panic(panic)) => TaskError::Panicked(panic),
            StoredCause::Deadline(timed_out) => TaskError::TimedOut(timed_out),
        }
    }

    /// Calls the failure handler, inside the task's span if it had one.
    #[cold]
    pub(super) fn report(mut self) {
        let Some(mut span) = self.span.take() else {
            return self.call_handler();
        };
        let mut failure = Some(self);
        contain(move || {
            CurrentSpan.within(&mut span, &mut || {
                failure.take().map_or((), Self::call_handler)
            });
        });
    }

    fn call_handler(self) {
        contain(|| {
            let cause = match self.cause {
                StoredCause::Body(Cause::Error(error)) => Cause::Error((self.into_boxed)(error)),
                StoredCause::Body(Cause::Panic(panic)) => Cause::Panic(panic),
                StoredCause::Deadline(timed_out) => Cause::Error(timed_out.into()),
            };
            let Self { label, pool, .. } = self;
            (pool.hooks.on_failure)(Failure {
                executor: pool.name.to_string(),
                task: label.name,
                arguments: label.arguments,
                cause,
            });
        });
    }
}
