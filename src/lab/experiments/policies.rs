use anyhow::Result;
use bounded_executor::Policy;

use crate::lab::harness::{Check, Experiment, Lab, Procedure, hold, pool};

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
    procedure: &Procedure {
        setup: SETUP,
        checks: &[ABORT, CALLER_RUNS, DISCARD, OLDEST],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

/// The policy of each of four pools.
#[derive(Clone)]
struct Setup {
    first: Policy,
    second: Policy,
    third: Policy,
    fourth: Policy,
}

const SETUP: Setup = Setup {
    first: Policy::Abort,
    second: Policy::CallerRuns,
    third: Policy::Discard,
    fourth: Policy::DiscardOldest,
};

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let observed = overload(lab, setup.first).await?;
    lab.check(ABORT, "queued: worker-…; newcomer: refused: full", observed);

    let observed = overload(lab, setup.second).await?;
    lab.check(CALLER_RUNS, "queued: worker-…; newcomer: caller", observed);

    let observed = overload(lab, setup.third).await?;
    lab.check(DISCARD, "queued: worker-…; newcomer: discarded", observed);

    let observed = overload(lab, setup.fourth).await?;
    lab.check(OLDEST, "queued: discarded; newcomer: worker-…", observed);
    Ok(())
}

/// Submits to a full pool, and says what becomes of the queued task and of the newcomer.
async fn overload(lab: &Lab, policy: Policy) -> Result<String> {
    let pool = pool(&policy.to_string(), 1, 1).policy(policy);
    let workers = lab.build(pool.thread_prefix("worker-"))?;
    let running = hold(&workers, "running").await?;
    let queued = hold(&workers, "queued").await?;
    let newcomer = hold(&workers, "newcomer").await?;

    running.release().await;
    let queued = queued.release().await;
    let newcomer = newcomer.release().await;
    Ok(format!("queued: {queued}; newcomer: {newcomer}"))
}

const ABORT: Check<Setup> = Check {
    label: "abort refuses the newcomer",
    fails_when: "the policy is discard",
    control: |setup| setup.first = Policy::Discard,
};
const CALLER_RUNS: Check<Setup> = Check {
    label: "caller-runs runs the newcomer on the caller",
    fails_when: "the policy is abort",
    control: |setup| setup.second = Policy::Abort,
};
const DISCARD: Check<Setup> = Check {
    label: "discard drops the newcomer and its handle says so",
    fails_when: "the policy is discard-oldest",
    control: |setup| setup.third = Policy::DiscardOldest,
};
const OLDEST: Check<Setup> = Check {
    label: "discard-oldest drops the queued task and its handle says so",
    fails_when: "the policy is discard",
    control: |setup| setup.fourth = Policy::Discard,
};
