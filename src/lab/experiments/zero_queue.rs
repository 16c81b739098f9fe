use anyhow::Result;
use bounded_executor::Executor;

use crate::lab::harness::{Check, Experiment, Lab, Procedure, hold, hold_many};

pub const EXPERIMENT: Experiment = Experiment {
    name: "zero-queue",
    claim: "With no queue, the second submission is refused while the first is running.",
    why: "A capacity of zero stores nothing, so a task is accepted only if a thread can take \
        it at once. The one thread is held. As soon as a task's handle has resolved, its \
        worker counts as free again.",
    spring: "Capacity 0 selects a `SynchronousQueue`, and the second call throws. This is the \
        chapter's prediction question.",
    difference: "The JDK completes a future before its worker is back at the queue, so even \
        calls that take turns can be refused there. Here none is.",
    try_next: "Run `chapter31 run zero-queue --max 2`, and explain the first result.",
    file: file!(),
    needs_database: false,
    procedure: &Procedure {
        setup: SETUP,
        checks: &[SECOND_REFUSED, NEXT_ACCEPTED],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    queue: usize,
    /// How many later calls are submitted before the caller waits for them.
    calls_at_once: usize,
}

const SETUP: Setup = Setup {
    queue: 0,
    calls_at_once: 1,
};

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let pool = Executor::builder("orders").core(1).queue(setup.queue);
    let orders = lab.build(lab.with_options(pool))?;

    let first = hold(&orders, "first").await?;
    let second = hold(&orders, "second").await?;
    lab.check(SECOND_REFUSED, "refused", second.state());
    first.release().await;
    second.release().await;

    // Three more calls, each submitted the moment that the one before has returned.
    let mut refused = 0;
    for _ in 0..3 / setup.calls_at_once {
        for call in hold_many(&orders, "call", setup.calls_at_once).await? {
            if call.state() == "refused" {
                refused += 1;
            }
            call.release().await;
        }
    }
    lab.check(
        NEXT_ACCEPTED,
        "0 of 3 refused",
        format!("{refused} of 3 refused"),
    );
    Ok(())
}

const SECOND_REFUSED: Check<Setup> = Check {
    label: "zero queue rejects second submit",
    fails_when: "the queue has a slot",
    control: |setup| setup.queue = 1,
};
const NEXT_ACCEPTED: Check<Setup> = Check {
    label: "zero queue accepts once the worker is free",
    fails_when: "the three calls overlap instead of taking turns",
    control: |setup| setup.calls_at_once = 3,
};
