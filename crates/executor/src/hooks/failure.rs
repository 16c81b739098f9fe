//! Failures that have no reader, and the handler that receives them.

use std::fmt;
use std::io::Write;

use tracing::subscriber::NoSubscriber;

use crate::sync::panic::Panic;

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
    /// It returned an error, or passed its deadline: the error is then a
    /// [`TimedOut`](crate::TimedOut).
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
pub(super) fn log(failure: Failure) {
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
