use std::cell::RefCell;

use anyhow::Result;
use bounded_executor::context::{Decorator, ThreadLocal};
use bounded_executor::{Policy, fallible, named};
use tokio::sync::mpsc;

use crate::lab::harness::{Claim, Experiment, Lab, fate, hold, pool};

const LOST: Claim = Claim::new(
    "context is lost without a decorator",
    "the pool has a decorator",
);
const CARRIED: Claim = Claim::new(
    "decorator carries context to the worker",
    "the pool has no decorator",
);
const NOT_LEFT: Claim = Claim::new(
    "context is not left on a reused worker",
    "the decorator does not clean up",
);
const INTACT: Claim = Claim::new(
    "caller's context is intact after caller-runs",
    "the decorator clears instead of restoring",
);

pub const EXPERIMENT: Experiment = Experiment {
    name: "context",
    claim: "A thread-local reaches a worker only through a decorator, which must restore what it \
        replaced.",
    why: "A decorator captures the value on the caller and installs it around the body. \
        Afterwards it puts back the old one. On a worker that leaves nothing for later code \
        to find; under caller-runs it leaves the caller as it was.",
    spring: "`TaskDecorator` does the same, but the usual one clears when it is done, which under \
        `CallerRunsPolicy` erases the caller's context. Inheritable thread-locals are copied \
        only when a thread starts, so a pooled worker keeps its first submitter's.",
    difference: "The ready-made decorators restore, and a task's panic cannot skip that step.",
    try_next: "Run `chapter31 controls context` to see the clearing decorator fail.",
    file: file!(),
    needs_database: false,
    checks: &[LOST, CARRIED, NOT_LEFT, INTACT],
    run: |lab| Box::pin(run(lab)),
};

thread_local!(static TENANT: RefCell<&'static str> = const { RefCell::new("none") });

fn tenant() -> &'static str {
    TENANT.with_borrow(|tenant| *tenant)
}

/// The two ways in which a hand-written decorator goes wrong.
struct Careless {
    clears: bool,
}

impl Decorator for Careless {
    type Context = &'static str;

    fn capture(&self) -> &'static str {
        tenant()
    }

    fn within(&self, captured: &mut &'static str, body: &mut dyn FnMut()) {
        TENANT.set(captured);
        body();
        if self.clears {
            TENANT.set("none");
        }
    }
}

async fn run(lab: &Lab) -> Result<()> {
    TENANT.set("acme");
    let plain = pool("plain", 1, 0);
    let plain = lab.build(if lab.sabotages(LOST) {
        plain.decorator(ThreadLocal(&TENANT))
    } else {
        plain
    })?;
    lab.check(
        LOST,
        "none",
        fate(plain.submit(named("read", tenant))).await,
    );

    // The failure handler runs on the worker after the task, so it sees what was left there.
    let (handler, mut left) = mpsc::unbounded_channel();
    let decorated = pool("decorated", 1, 0)
        .policy(Policy::CallerRuns)
        .on_failure(move |_| _ = handler.send(tenant()));
    let decorated = lab.build(match decorated {
        pool if lab.sabotages(CARRIED) => pool,
        pool if lab.sabotages(NOT_LEFT) => pool.decorator(Careless { clears: false }),
        pool if lab.sabotages(INTACT) => pool.decorator(Careless { clears: true }),
        pool => pool.decorator(ThreadLocal(&TENANT)),
    })?;
    lab.check(
        CARRIED,
        "acme",
        fate(decorated.submit(named("read", tenant))).await,
    );

    let busy = hold(&decorated, "busy").await?;
    let seen = fate(decorated.submit(named("read", tenant))).await;
    lab.check(
        INTACT,
        "task: acme, caller: acme",
        format!("task: {seen}, caller: {}", tenant()),
    );

    busy.release().await;
    decorated.execute(named("fail", fallible(|| Err("on purpose"))))?;
    lab.check(NOT_LEFT, "none", left.recv().await.unwrap_or("no report"));
    Ok(())
}
