use std::time::Duration;

use anyhow::Result;
use bounded_executor::{TaskState, fallible, named};

use crate::lab::harness::{Check, DEADLINE, Experiment, Lab, Procedure, hold, latch, pool};

pub const EXPERIMENT: Experiment = Experiment {
    name: "inner-future",
    claim: "A task that waits on an unfinished future holds its worker; on its own one-thread \
        pool, that is a deadlock.",
    why: "A worker drives one task to its end, so waiting costs as much capacity as working. \
        If the awaited task is queued behind the waiter, nothing can ever run it, and only a \
        deadline ends the wait.",
    spring: "When the target returns a future, the interceptor calls `get()` on it, on the worker \
        and with no timeout.",
    difference: "Nothing waits unless the body says so, and `join_timeout` gives the handle back.",
    try_next: "Run `composition`, which combines the handles on the caller instead.",
    file: file!(),
    needs_database: false,
    procedure: &Procedure {
        setup: SETUP,
        checks: &[HOLDS_WORKER, DEADLOCKS],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    threads: usize,
}

const SETUP: Setup = Setup { threads: 1 };

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    // A task does nothing but wait for a future, and the next task still has to queue.
    let workers = lab.build(pool("workers", setup.threads, 1))?;
    let (finish, inner) = latch();
    let waits = named("waits", async move { inner.wait_async().await });
    let outer = workers.submit_async(waits).await?;
    let behind = hold(&workers, "behind").await?;
    lab.check(HOLDS_WORKER, "queued", behind.state());
    finish.open();
    outer.await?;
    behind.release().await;

    // A task waits for another task on its own pool.
    let single = lab.build(pool("single", setup.threads, 1))?;
    let own_pool = single.clone();
    let outer = fallible(move || {
        let inner = own_pool.submit(named("inner", || ()))?;
        own_pool.wait_at_rest(DEADLINE)?;
        // A task that has started gets time to end, so that a slow machine is not called a deadlock.
        let timeout = match inner.state() {
            TaskState::Queued => Duration::from_millis(20),
            _ => DEADLINE,
        };
        let timed_out = inner.join_timeout(timeout).is_err();
        let queued = own_pool.snapshot().queue_len;
        anyhow::Ok(format!(
            "timed out: {timed_out}, queued behind it: {queued}"
        ))
    });
    let observed = single.submit(named("outer", outer))?.await?;
    lab.check(DEADLOCKS, "timed out: true, queued behind it: 1", observed);
    Ok(())
}

const HOLDS_WORKER: Check<Setup> = Check {
    label: "unfinished inner future pins the worker",
    fails_when: "the pool has a second thread",
    control: |setup| setup.threads = 2,
};
const DEADLOCKS: Check<Setup> = Check {
    label: "waiting on its own one-thread pool deadlocks",
    fails_when: "the pool has a second thread",
    control: |setup| setup.threads = 2,
};
