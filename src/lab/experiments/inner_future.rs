use std::time::Duration;

use anyhow::Result;
use bounded_executor::{fallible, named};

use crate::lab::harness::{Claim, Experiment, Lab, hold, latch, pool};

const PINS: Claim = Claim::new(
    "unfinished inner future pins the worker",
    "the inner future is finished",
);
const DEADLOCKS: Claim = Claim::new(
    "waiting on its own one-thread pool deadlocks",
    "the pool has a second thread",
);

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
    checks: &[PINS, DEADLOCKS],
    run: |lab| Box::pin(run(lab)),
};

async fn run(lab: &Lab) -> Result<()> {
    let workers = lab.build(pool("workers", 1, 1))?;
    let (finish, inner) = latch();
    let finish = Some(finish).filter(|_| !lab.sabotages(PINS));
    let mut outer = workers
        .submit_async(named("waits", async move { inner.opened().await }))
        .await?;
    if finish.is_none() {
        (&mut outer).await?;
    }
    let behind = hold(&workers, "behind").await?;
    lab.check(PINS, "queued", behind.state());
    drop(finish);
    behind.release().await;

    let single = lab.build(pool(
        "single",
        if lab.sabotages(DEADLOCKS) { 2 } else { 1 },
        1,
    ))?;
    let own = single.clone();
    let wait_for_own_pool = move || {
        let inner = own.submit(named("inner", || ()))?;
        let timed_out = inner.join_timeout(Duration::from_millis(20)).is_err();
        anyhow::Ok(format!(
            "timed out: {timed_out}, queued behind it: {}",
            own.snapshot().queue_len
        ))
    };
    let seen = single
        .submit(named("outer", fallible(wait_for_own_pool)))?
        .await?;
    lab.check(DEADLOCKS, "timed out: true, queued behind it: 1", seen);
    Ok(())
}
