//! Failures that have no reader, and the handler that receives them.

use std::fmt;
use std::io::Write;
use std::sync::Arc;

use tracing::subscriber::NoSubscriber;

use crate::context::{CurrentSpan, Decorator, SpanContext};
use crate::label::Label;
use crate::panic::{Panic, contain};
use crate::pool::Pool;
use crate::task_error::TaskError;

/// Any error. `anyhow::Error`, `String` and every `std` error convert into it.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

pub(crate) type Handler = Box<dyn Fn(Failure) + Send + Sync>;

/// The failure of a detached task, or of one whose handle was dropped unread.
#[derive(Debug)]
#[non_exhaustive]
pub struct Failure {
    /// The executor's name.
    pub executor: String,
    /// The proxied method, or the name given with [`named`](crate::named).
    pub task: Option<String>,
    /// The method's arguments, if it opted in with `#[submit(arguments)]`.
    pub arguments: Option<String>,
    /// What went wrong.
    pub cause: Cause,
}

/// How work went wrong.
#[derive(Debug)]
pub enum Cause<E = BoxError> {
    /// It returned an error.
    Error(E),
    /// It panicked.
    Panic(Panic),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Panic(panic) => panic.fmt(f),
            Self::Error(error) => {
                write!(f, "{error}")?;
                std::iter::successors(error.source(), |cause| cause.source())
                    .try_for_each(|cause| write!(f, ": {cause}"))
            }
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.task.as_deref().unwrap_or("a task"))?;
        if let Some(arguments) = &self.arguments {
            write!(f, "({arguments})")?;
        }
        write!(f, " failed on executor {:?}: {}", self.executor, self.cause)
    }
}

impl std::error::Error for Failure {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match &self.cause {
            Cause::Error(error) => Some(&**error),
            Cause::Panic(panic) => Some(panic),
        }
    }
}

/// The default handler. With no subscriber a log line would vanish, so it goes to standard error.
pub(crate) fn log(failure: Failure) {
    if tracing::dispatcher::get_default(|current| current.is::<NoSubscriber>()) {
        let _ = writeln!(std::io::stderr(), "{failure}");
    } else {
        tracing::error!(
            executor = failure.executor,
            task = failure.task,
            "{failure}"
        );
    }
}

/// A failure on its way to a reader, with all that the handler needs should none come.
pub(crate) struct Fault<E> {
    cause: Cause<E>,
    task: Option<String>,
    arguments: Option<String>,
    erase: fn(E) -> BoxError,
    pool: Arc<Pool>,
    /// The span that the task ran in, if its executor carries spans.
    span: Option<SpanContext>,
}

impl<E> Fault<E> {
    #[cold]
    pub(crate) fn new(
        pool: &Arc<Pool>,
        cause: Cause<E>,
        label: &impl Label,
        span: Option<SpanContext>,
    ) -> Box<Self>
    where
        E: Into<BoxError>,
    {
        let (task, arguments) = (
            label.name().map(Into::into),
            label.arguments().map(Into::into),
        );
        Box::new(Self {
            cause,
            task,
            arguments,
            erase: E::into,
            pool: Arc::clone(pool),
            span,
        })
    }

    pub(crate) fn into_error(self) -> TaskError<E> {
        match self.cause {
            Cause::Error(error) => TaskError::Failed(error),
            Cause::Panic(panic) => TaskError::Panicked(panic),
        }
    }

    #[cold]
    pub(crate) fn report(mut self) {
        let Some(mut span) = self.span.take() else {
            return self.call_handler();
        };
        let mut fault = Some(self);
        contain(move || {
            CurrentSpan.within(&mut span, &mut || {
                fault.take().map_or((), Self::call_handler)
            });
        });
    }

    fn call_handler(self) {
        contain(|| {
            let cause = match self.cause {
                Cause::Error(error) => Cause::Error((self.erase)(error)),
                Cause::Panic(panic) => Cause::Panic(panic),
            };
            let Self {
                task,
                arguments,
                pool,
                ..
            } = self;
            (pool.hooks.on_failure)(Failure {
                executor: pool.name.to_string(),
                task,
                arguments,
                cause,
            });
        });
    }
}
