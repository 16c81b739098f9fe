//! A task that holds its worker, which is how experiments fill a pool.

use anyhow::Result;
use bounded_executor::{Executor, Rejected, Task, TaskState, named};

use super::{DEADLINE, Latch, await_outcome, latch, thread_name};

pub struct Held {
    latch: Latch,
    submission: Result<Task<String>, Rejected>,
}

/// Submits a task that runs until it is released or dropped, and waits for the pool to place it.
pub async fn hold(pool: &Executor, name: impl Into<String>) -> Result<Held> {
    let (latch, released) = latch();
    let body = move || {
        released.wait();
        thread_name()
    };
    let submission = pool
        .submit(named(name.into(), body))
        .map_err(Rejected::without_work);
    pool.at_rest(DEADLINE).await?;
    Ok(Held { latch, submission })
}

/// Calls [`hold`] `count` times, for tasks named `NAME 1`, `NAME 2` and so on.
pub async fn hold_many(pool: &Executor, name: &str, count: usize) -> Result<Vec<Held>> {
    let mut tasks = Vec::new();
    for number in 1..=count {
        tasks.push(hold(pool, format!("{name} {number}")).await?);
    }
    Ok(tasks)
}

impl Held {
    pub fn state(&self) -> &'static str {
        match self.submission.as_ref().map(Task::state) {
            Ok(TaskState::Queued) => "queued",
            Ok(TaskState::Running) => "running",
            Ok(TaskState::Ended) => "ended",
            Err(_) => "refused",
        }
    }

    /// Lets the task end. Returns the thread that it ran on, or why it did not run.
    pub async fn release(self) -> String {
        self.latch.open();
        await_outcome(self.submission).await
    }
}
