use anyhow::Result;
use bounded_executor::Policy;

use crate::lab::harness::{Claim, Experiment, Lab, hold, pool};

const ABORT: Claim = Claim::new("abort refuses the newcomer", "the queue has a spare slot");
const CALLER_RUNS: Claim = Claim::new(
    "caller-runs runs the newcomer on the caller",
    "the queue has a spare slot",
);
const DISCARD: Claim = Claim::new(
    "discard drops the newcomer and its handle says so",
    "the queue has a spare slot",
);
const DISCARD_OLDEST: Claim = Claim::new(
    "discard-oldest drops the queued task and its handle says so",
    "the queue has a spare slot",
);

pub const EXPERIMENT: Experiment = Experiment {
    name: "policies",
    claim: "The four policies give the same overload four different meanings.",
    why: "Each pool has one task running and one queued when a newcomer arrives. Somebody must \
        lose: the caller gets an error, the caller does the work, the newcomer is dropped, \
        or the oldest queued task is.",
    spring: "The same four. Under the two that discard, the dropped task's future stays pending \
        for ever.",
    difference: "Every handle resolves, and says that its task was discarded.",
    try_next: "Play `exercises/3-policies.pool`.",
    file: file!(),
    needs_database: false,
    checks: &[ABORT, CALLER_RUNS, DISCARD, DISCARD_OLDEST],
    run: |lab| Box::pin(run(lab)),
};

async fn run(lab: &Lab) -> Result<()> {
    for (claim, policy, expected) in [
        (
            ABORT,
            Policy::Abort,
            "queued: worker-…; newcomer: refused: full",
        ),
        (
            CALLER_RUNS,
            Policy::CallerRuns,
            "queued: worker-…; newcomer: caller",
        ),
        (
            DISCARD,
            Policy::Discard,
            "queued: worker-…; newcomer: discarded",
        ),
        (
            DISCARD_OLDEST,
            Policy::DiscardOldest,
            "queued: discarded; newcomer: worker-…",
        ),
    ] {
        let queue = if lab.sabotages(claim) { 2 } else { 1 };
        let full = lab.build(
            pool(&policy.to_string(), 1, queue)
                .policy(policy)
                .thread_prefix("worker-"),
        )?;
        let (running, queued) = (hold(&full, "running").await?, hold(&full, "queued").await?);
        let newcomer = hold(&full, "newcomer").await?;

        running.release().await;
        lab.check(
            claim,
            expected,
            format!(
                "queued: {}; newcomer: {}",
                queued.release().await,
                newcomer.release().await
            ),
        );
    }
    Ok(())
}
