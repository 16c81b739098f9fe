use anyhow::{Result, ensure};
use bounded_executor::{Executors, proxy};
use futures_util::future::try_join;
use futures_util::{FutureExt, TryFutureExt};

use crate::lab::harness::{Claim, DEADLINE, Experiment, Gate, Lab, latch, outcome, pool};

const OVERLAP: Claim = Claim::new("two calls on one pool overlap", "the pool has one thread");
const FREE: Claim = Claim::new(
    "combining handles does not block the caller",
    "the caller waits for the results first",
);
const COMBINE: Claim = Claim::new("two results combine into one", "one call fails");
const RECOVER: Claim = Claim::new(
    "failed call recovers to a default",
    "the failure is not handled",
);

pub const EXPERIMENT: Experiment = Experiment {
    name: "composition",
    claim: "Two calls on one pool overlap, combine and recover from a failure, without blocking \
        the caller.",
    why: "Both are submitted before either is awaited, so each has a worker. A handle is an \
        ordinary future: combining two makes a third, which costs no thread while it waits.",
    spring: "`thenCombine` and `exceptionally` on `CompletableFuture`. Only the method bodies run \
        on the pool; a continuation runs on whichever thread completes the future, or \
        attaches to it late.",
    difference: "A continuation always runs in the task that awaits it.",
    try_next: "Run `inner-future` to see the cost of combining on a worker instead.",
    file: file!(),
    needs_database: false,
    checks: &[OVERLAP, FREE, COMBINE, RECOVER],
    run: |lab| Box::pin(run(lab)),
};

struct Shop;

#[proxy]
impl Shop {
    #[submit]
    async fn order(&self, id: u32, remote: Gate) -> Result<String> {
        remote.opened().await;
        ensure!(id > 0, "no such order");
        Ok(format!("order {id}"))
    }

    #[submit]
    async fn user(&self, id: u32, remote: Gate) -> Result<String> {
        remote.opened().await;
        Ok(format!("user {id}"))
    }
}

async fn run(lab: &Lab) -> Result<()> {
    let io = lab.build(pool("io", if lab.sabotages(OVERLAP) { 1 } else { 2 }, 2))?;
    let shop = ShopProxy::new(Shop, &Executors::new([io.clone()])?)?;
    let (answer, remote) = latch();

    let order = shop
        .order(if lab.sabotages(COMBINE) { 0 } else { 31 }, remote.clone())
        .await?;
    let user = shop.user(7, remote.clone()).await?;
    io.at_rest(DEADLINE).await?;
    lab.check(
        OVERLAP,
        "2 running",
        format!("{} running", io.snapshot().running),
    );

    let detail = try_join(order, user)
        .map_ok(|(order, user)| format!("{order} of {user}"))
        .map(outcome)
        .shared();
    let answer = Some(answer).filter(|_| !lab.sabotages(FREE));
    if answer.is_none() {
        detail.clone().await;
    }
    let seen = detail
        .clone()
        .now_or_never()
        .map_or("goes on before the result", |_| "goes on after the result");
    lab.check(FREE, "goes on before the result", seen);
    drop(answer);
    lab.check(COMBINE, "order 31 of user 7", detail.await);

    let missing = shop.order(0, remote).await?;
    let seen = if lab.sabotages(RECOVER) {
        outcome(missing.await)
    } else {
        missing.unwrap_or_else(|_| "a default".into()).await
    };
    lab.check(RECOVER, "a default", seen);
    Ok(())
}
