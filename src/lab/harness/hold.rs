//! A task that holds its worker, which is how experiments fill a pool.

use anyhow::Result;
use bounded_executor::{Builder, Executor, Rejected, Task, TaskState, named};

use super::{DEADLINE, Latch, fate, latch, thread};

pub fn pool(name: &str, threads: usize, queue: usize) -> Builder {
    Executor::builder(name).threads(threads).queue(queue)
}

pub struct Held {
    latch: Latch,
    submission: Result<Task<String>, Rejected>,
}

/// Submits a task that runs until it is released or dropped, and waits for the pool to place it.
pub async fn hold(pool: &Executor, name: impl Into<String>) -> Result<Held> {
    let (latch, released) = latch();
    let body = move || {
        // Under caller-runs nobody would be left to release it.
        if thread() != "caller" {
            released.wait();
        }
        thread()
    };
    let submission = pool
        .submit(named(name.into(), body))
        .map_err(Rejected::without_work);
    pool.at_rest(DEADLINE).await?;
    Ok(Held { latch, submission })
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

    /// Returns the thread that it ran on, or why it did not run.
    pub async fn release(self) -> String {
        self.latch.open();
        fate(self.submission).await
    }
}
