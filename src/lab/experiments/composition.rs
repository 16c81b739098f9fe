use anyhow::{Result, ensure};
use bounded_executor::{Executors, proxy};
use futures_util::future::try_join;
use futures_util::{FutureExt, TryFutureExt};

use crate::lab::harness::{
    Check, DEADLINE, ExecutorKind, Experiment, Gate, Lab, Procedure, latch, outcome, pool,
};

pub const EXPERIMENT: Experiment = Experiment {
    name: "composition",
    claim: "Two calls on one pool overlap, combine and recover from a failure, without blocking \
        the caller.",
    why: "Both are submitted before either is awaited, so each has a worker. A handle is an \
        ordinary future: combining two makes a third, which costs no thread while it waits.",
    spring: "`thenCombine` and `exceptionally` on `CompletableFuture`. Only the method bodies are \
        sure to run on the pool. A continuation runs on the thread that completes the future, or \
        on one that attaches it late, and `thenApplyAsync` leaves the pool unless it is given the \
        executor.",
    difference: "A continuation always runs in the task that awaits it.",
    try_next: "Run `inner-future` to see the cost of combining on a worker instead.",
    file: file!(),
    needs_database: false,
    procedure: &Procedure {
        setup: SETUP,
        checks: &[OVERLAP, NOT_BLOCKED, COMBINED, RECOVERS],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    executor: ExecutorKind,
    threads: usize,
    combinator: Combinator,
    recover_from: Stage,
}

const SETUP: Setup = Setup {
    executor: ExecutorKind::Pool,
    threads: 2,
    combinator: Combinator::ThenCombine,
    recover_from: Stage::Result,
};

/// Named after the methods of `CompletableFuture`.
#[derive(Clone)]
enum Combinator {
    ThenCombine,
    ThenCompose,
}

/// The step whose failure is replaced by a default.
#[derive(Clone)]
enum Stage {
    Submission,
    Result,
}

struct Shop;

#[proxy]
impl Shop {
    #[submit]
    async fn order(&self, id: u32, remote: Gate) -> Result<String> {
        remote.wait_async().await;
        ensure!(id > 0, "no such order");
        Ok(format!("order {id}"))
    }

    #[submit]
    async fn user(&self, id: u32, remote: Gate) -> Result<String> {
        remote.wait_async().await;
        Ok(format!("user {id}"))
    }
}

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let io = lab.build_as(setup.executor, pool("io", setup.threads, 2))?;
    let shop = ShopProxy::new(Shop, &Executors::new([io.clone()])?)?;
    let (answer, remote) = latch();

    // Both calls wait for a remote service, which has not answered yet.
    let order = shop.order(31, remote.clone()).await?;
    let user = shop.user(7, remote.clone()).await?;
    io.at_rest(DEADLINE).await?;
    let running = io.snapshot().running;
    lab.check(OVERLAP, "2 running", format!("{running} running"));

    let combined = match setup.combinator {
        Combinator::ThenCombine => try_join(order, user)
            .map_ok(|(order, user)| format!("{order} of {user}"))
            .boxed_local(),
        Combinator::ThenCompose => order.and_then(|_| user).boxed_local(),
    };
    // `shared` lets the caller look at the result now, and await it later.
    let combined = combined.map(outcome).shared();
    let observed = match combined.clone().now_or_never() {
        None => "goes on before the result",
        Some(_) => "goes on after the result",
    };
    lab.check(NOT_BLOCKED, "goes on before the result", observed);
    answer.open();
    lab.check(COMBINED, "order 31 of user 7", combined.await);

    // Order 0 does not exist. Its submission succeeds, and its result is the failure.
    let submission = shop.order(0, remote).await;
    let default = String::from("a default");
    let observed = match setup.recover_from {
        Stage::Result => submission?.await.unwrap_or(default),
        Stage::Submission => match submission {
            Ok(task) => outcome(task.await),
            Err(_) => default,
        },
    };
    lab.check(RECOVERS, "a default", observed);
    Ok(())
}

const OVERLAP: Check<Setup> = Check {
    label: "two calls on one pool overlap",
    fails_when: "the pool has one thread",
    control: |setup| setup.threads = 1,
};
const NOT_BLOCKED: Check<Setup> = Check {
    label: "combining handles does not block the caller",
    fails_when: "the executor runs each task on its caller",
    control: |setup| setup.executor = ExecutorKind::Synchronous,
};
const COMBINED: Check<Setup> = Check {
    label: "two results combine into one",
    fails_when: "the handles are chained instead of combined",
    control: |setup| setup.combinator = Combinator::ThenCompose,
};
const RECOVERS: Check<Setup> = Check {
    label: "failed call recovers to a default",
    fails_when: "the default covers only the submission",
    control: |setup| setup.recover_from = Stage::Submission,
};
