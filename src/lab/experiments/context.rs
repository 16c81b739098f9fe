use std::cell::RefCell;

use anyhow::Result;
use bounded_executor::context::{Decorator, ThreadLocal};
use bounded_executor::{Builder, Policy, fallible, named};
use tokio::sync::mpsc;

use crate::lab::harness::{Check, Experiment, Lab, Procedure, await_outcome, hold, pool};

pub const EXPERIMENT: Experiment = Experiment {
    name: "context",
    claim: "A thread-local reaches a worker only through a decorator, which must restore what it \
        replaced.",
    why: "A decorator captures the value on the caller and installs it around the body. \
        Afterwards it puts back the old one. On a worker that leaves nothing for later code \
        to find; under caller-runs it leaves the caller as it was.",
    spring: "A `TaskDecorator` that restores does the same. The guide's clears when it is done, \
        which under `CallerRunsPolicy` erases the caller's context. Inheritable thread-locals are \
        copied only when a thread starts, so a pooled worker keeps its first submitter's.",
    difference: "The ready-made decorators restore, and a task's panic cannot skip that step.",
    try_next: "Run `chapter31 controls context` to see the clearing decorator fail.",
    file: file!(),
    needs_database: false,
    procedure: &Procedure {
        setup: SETUP,
        checks: &[LOST, CARRIED, NOT_LEFT, INTACT],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    decorate_first: fn(Builder) -> Builder,
    decorate_second: fn(Builder) -> Builder,
}

const SETUP: Setup = Setup {
    decorate_first: no_decorator,
    decorate_second: restoring_decorator,
};

thread_local!(static TENANT: RefCell<&'static str> = const { RefCell::new("none") });

fn tenant() -> &'static str {
    TENANT.with_borrow(|tenant| *tenant)
}

fn no_decorator(pool: Builder) -> Builder {
    pool
}

fn restoring_decorator(pool: Builder) -> Builder {
    pool.decorator(ThreadLocal(&TENANT))
}

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    TENANT.set("acme");

    let plain = lab.build((setup.decorate_first)(pool("plain", 1, 0)))?;
    let on_worker = await_outcome(plain.submit(named("read", tenant))).await;
    lab.check(LOST, "none", on_worker);

    let (report, mut reports) = mpsc::unbounded_channel();
    let pool = pool("decorated", 1, 0)
        .policy(Policy::CallerRuns)
        .on_failure(move |_| _ = report.send(tenant()));
    let decorated = lab.build((setup.decorate_second)(pool))?;
    let on_worker = await_outcome(decorated.submit(named("read", tenant))).await;
    lab.check(CARRIED, "acme", on_worker);

    // The pool is full, so the task and its decorator run on the caller.
    let busy = hold(&decorated, "busy").await?;
    let in_task = await_outcome(decorated.submit(named("read", tenant))).await;
    let observed = format!("task: {in_task}, caller: {}", tenant());
    lab.check(INTACT, "task: acme, caller: acme", observed);
    busy.release().await;

    // The failure handler runs on the worker after the task, so it sees what was left there.
    decorated.execute(named("fail", fallible(|| Err("on purpose"))))?;
    let left_on_worker = reports.recv().await.unwrap_or("no report");
    lab.check(NOT_LEFT, "none", left_on_worker);
    Ok(())
}

/// The two ways in which a hand-written decorator goes wrong.
enum Faulty {
    LeavesValue,
    ClearsValue,
}

impl Decorator for Faulty {
    type Context = &'static str;

    fn capture(&self) -> &'static str {
        tenant()
    }

    fn within(&self, captured: &mut &'static str, body: &mut dyn FnMut()) {
        TENANT.set(captured);
        body();
        match self {
            Self::LeavesValue => {}
            Self::ClearsValue => TENANT.set("none"),
        }
    }
}

const LOST: Check<Setup> = Check {
    label: "context is lost without a decorator",
    fails_when: "the pool has a decorator",
    control: |setup| setup.decorate_first = restoring_decorator,
};
const CARRIED: Check<Setup> = Check {
    label: "decorator carries context to the worker",
    fails_when: "the pool has no decorator",
    control: |setup| setup.decorate_second = no_decorator,
};
const NOT_LEFT: Check<Setup> = Check {
    label: "context is not left on a reused worker",
    fails_when: "the decorator does not clean up",
    control: |setup| setup.decorate_second = |pool| pool.decorator(Faulty::LeavesValue),
};
const INTACT: Check<Setup> = Check {
    label: "caller's context is intact after caller-runs",
    fails_when: "the decorator clears instead of restoring",
    control: |setup| setup.decorate_second = |pool| pool.decorator(Faulty::ClearsValue),
};
