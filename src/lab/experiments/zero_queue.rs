use anyhow::Result;
use bounded_executor::{Executor, named};

use crate::lab::harness::{Claim, Experiment, Lab, hold};

const SECOND_REFUSED: Claim =
    Claim::new("zero queue rejects second submit", "the queue has a slot");
const NEXT_ACCEPTED: Claim = Claim::new(
    "zero queue accepts once the worker is free",
    "the first task is never released",
);

pub const EXPERIMENT: Experiment = Experiment {
    name: "zero-queue",
    claim: "With no queue, the second submission is refused while the first is running.",
    why: "A capacity of zero stores nothing, so a task is accepted only if a thread can take \
        it at once. The one thread is held. As soon as a task's handle has resolved, its \
        worker counts as free again.",
    spring: "Capacity 0 selects a `SynchronousQueue`, and the second call throws. This is the \
        chapter's prediction question.",
    difference: "The JDK completes a future before its worker is back waiting, so more than half of \
        strictly alternating calls are refused there. Here none is.",
    try_next: "Run `chapter31 run zero-queue --max 2`, and explain the first result.",
    file: file!(),
    needs_database: false,
    checks: &[SECOND_REFUSED, NEXT_ACCEPTED],
    run: |lab| Box::pin(run(lab)),
};

async fn run(lab: &Lab) -> Result<()> {
    let queue = usize::from(lab.sabotages(SECOND_REFUSED));
    let orders = lab.build(lab.orders_like(Executor::builder("orders").core(1).queue(queue)))?;

    let (first, second) = (
        hold(&orders, "first").await?,
        hold(&orders, "second").await?,
    );
    lab.check(SECOND_REFUSED, "refused", second.state());

    if !lab.sabotages(NEXT_ACCEPTED) {
        first.release().await;
        second.release().await;
    }
    let mut refused = 0;
    for _ in 0..3 {
        match orders.submit(named("in turn", || ())) {
            Ok(task) => task.await?,
            Err(_) => refused += 1,
        }
    }
    lab.check(
        NEXT_ACCEPTED,
        "0 of 3 refused",
        format!("{refused} of 3 refused"),
    );
    Ok(())
}
