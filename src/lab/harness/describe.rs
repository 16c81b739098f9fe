//! Turns what an experiment observes into the text that checks compare.

use std::fmt::Display;

use bounded_executor::{Reason, Rejected, Task, TaskError};

/// This thread's name, with `…` for a worker's number: `orders-31-…`, or `caller`.
pub fn thread_name() -> String {
    let current = std::thread::current();
    let name = current.name().unwrap_or("unnamed");
    let prefix = name.trim_end_matches(|c: char| c.is_ascii_digit());
    if prefix == name {
        name.into()
    } else {
        format!("{prefix}…")
    }
}

/// A task's value, or why it has none.
pub fn outcome<T: Display, E: Display>(result: Result<T, TaskError<E>>) -> String {
    match result {
        Ok(value) => value.to_string(),
        Err(TaskError::Failed(error)) => format!("failed: {error:#}"),
        Err(TaskError::Panicked(panic)) => panic.to_string(),
        Err(other) => match other.outcome() {
            Some(outcome) => outcome.as_str().into(),
            None => other.to_string(),
        },
    }
}

/// Waits for a submitted task and gives its [`outcome`], or says why the submission was refused.
pub async fn await_outcome<T: Display, E: Display, W>(
    submission: Result<Task<T, E>, Rejected<W>>,
) -> String {
    match submission {
        Ok(task) => outcome(task.await),
        Err(refusal) => match refusal.reason() {
            Reason::Full => "refused: full".into(),
            Reason::ShutDown => "refused: shut down".into(),
            Reason::NoThread(_) => refusal.to_string(),
            other => format!("refused: {other:?}"),
        },
    }
}
