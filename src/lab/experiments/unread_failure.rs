use std::sync::mpsc;

use anyhow::Result;
use bounded_executor::{fallible, named};

use crate::lab::harness::{Claim, DEADLINE, Experiment, Lab, hold, pool};

const EARLY: Claim = Claim::new(
    "failure is reported when its handle was dropped before",
    "the handle is read",
);
const LATE: Claim = Claim::new(
    "failure is reported when its handle is dropped after",
    "the handle is read",
);
const ONCE: Claim = Claim::new(
    "failure that was read is not reported again",
    "the handle is dropped",
);

pub const EXPERIMENT: Experiment = Experiment {
    name: "unread-failure",
    claim: "A failure whose handle was dropped unread still reaches the failure handler.",
    why: "The worker and the handle share the result, and whichever lets go last sees that \
        nobody took it. So a failure has exactly one reader.",
    spring: "A future's failure goes only to that future. If nobody calls `get`, it is neither \
        handled nor logged.",
    difference: "It is reported, and the default handler logs it.",
    try_next: "Run `failures` for the two ordinary routes.",
    file: file!(),
    needs_database: false,
    checks: &[EARLY, LATE, ONCE],
    run: |lab| Box::pin(run(lab)),
};

async fn run(lab: &Lab) -> Result<()> {
    let (handler, handled) = mpsc::channel();
    let workers =
        lab.build(pool("workers", 1, 3).on_failure(move |failure| _ = handler.send(failure.task)))?;
    let submit = |name| workers.submit(named(name, fallible(|| Err::<(), _>("lost in the post"))));

    let busy = hold(&workers, "busy").await?;
    let (early, late, read) = (
        submit("dropped before")?,
        submit("dropped after")?,
        submit("read")?,
    );
    let early = Some(early).filter(|_| lab.sabotages(EARLY));
    busy.release().await;
    workers.shutdown();
    workers.terminated(DEADLINE).await?;

    let kept = [
        early,
        Some(late).filter(|_| lab.sabotages(LATE)),
        Some(read).filter(|_| !lab.sabotages(ONCE)),
    ];
    for task in kept.into_iter().flatten() {
        let _seen_by_the_caller = task.await;
    }

    let reported: Vec<_> = handled.try_iter().flatten().collect();
    let reports = |name| {
        format!(
            "{} reported",
            reported.iter().filter(|task| *task == name).count()
        )
    };
    lab.check(EARLY, "1 reported", reports("dropped before"));
    lab.check(LATE, "1 reported", reports("dropped after"));
    lab.check(ONCE, "0 reported", reports("read"));
    Ok(())
}
