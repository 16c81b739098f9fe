use anyhow::{Result, bail};
use bounded_executor::{Executor, Policy, fallible, named};
use task_postgres::{Error, TransactionOptions};

use crate::lab::harness::{
    Claim, Experiment, Lab, hold, mark, rolled_back, thread, transaction_id,
};

const SHARED: Claim = Claim::new(
    "caller-run task shares the caller's thread and transaction",
    "the pool has a free thread",
);
const UNDONE: Claim = Claim::new(
    "caller rollback undoes caller-run write",
    "the pool has a free thread",
);
const SURVIVES: Claim = Claim::new(
    "caller-run new transaction survives caller rollback",
    "the task joins the caller's transaction",
);
const DOOMS: Claim = Claim::new(
    "caller-run joined failure dooms caller commit",
    "the task fails in a transaction of its own",
);

pub const EXPERIMENT: Experiment = Experiment {
    name: "caller-runs",
    claim: "Under caller-runs, overload runs on the caller's thread and inside its transaction.",
    why: "A full pool gives the task back, and the submission awaits it. It is then part of \
        the caller's task, so it has the same transaction id and shares that transaction's \
        fate, unless it asks for one of its own. The same code thus behaves one way when the \
        pool is quiet and another under load.",
    spring: "The same, with `CallerRunsPolicy`: only `REQUIRES_NEW` survives, and a joined \
        failure ends in `UnexpectedRollbackException`, though the caller never read the \
        future.",
    difference: "The doomed commit's error says where the joined transaction failed. After shutdown \
        this policy refuses, where the JDK drops the task.",
    try_next: "Run `chapter31 run caller-runs --max 2`, and then `alternatives` for back-pressure \
        that keeps the boundary.",
    file: file!(),
    needs_database: true,
    checks: &[SHARED, UNDONE, SURVIVES, DOOMS],
    run: |lab| Box::pin(run(lab)),
};

async fn run(lab: &Lab) -> Result<()> {
    let db = lab.database_with_marks().await?;
    let threads = if lab.sabotages(SHARED) { 2 } else { 1 };
    let orders = Executor::builder("orders").core(threads).queue(0);
    let orders = lab.build(lab.orders_like(orders.policy(Policy::CallerRuns)))?;
    let _busy = hold(&orders, "busy").await?;
    let (joining, independent) = (
        TransactionOptions::new(),
        TransactionOptions::new().independent(),
    );

    let caller = async {
        let (mine, its_db) = (transaction_id(&db).await?, db.clone());
        let write = async move {
            mark(its_db.clone(), "joined").await?;
            anyhow::Ok(format!(
                "on {}, same transaction: {}",
                thread(),
                transaction_id(&its_db).await? == mine
            ))
        };
        let seen = orders
            .submit_async(named("write", fallible(write)))
            .await?
            .await?;
        lab.check(SHARED, "on caller, same transaction: true", seen);

        let (its_db, options) = (
            db.clone(),
            if lab.sabotages(SURVIVES) {
                joining
            } else {
                independent
            },
        );
        let write = async move {
            its_db
                .transaction_with(options, mark(its_db.clone(), "own"))
                .await
        };
        Ok(orders
            .submit_async(named("write apart", fallible(write)))
            .await?
            .await?)
    };
    lab.span("transaction, rolled back", rolled_back(&db, caller))
        .await?;
    lab.check(UNDONE, "absent", lab.marked("joined").await?);
    lab.check(SURVIVES, "committed", lab.marked("own").await?);

    let caller = async {
        mark(db.clone(), "victim").await?;
        let (its_db, options) = (
            db.clone(),
            if lab.sabotages(DOOMS) {
                independent
            } else {
                joining
            },
        );
        let fail = async move {
            its_db
                .transaction_with::<(), _>(options, async { bail!("inner") })
                .await
        };
        // The caller ignores the failure.
        let _ = orders
            .submit_async(named("fail", fallible(fail)))
            .await?
            .await;
        anyhow::Ok(())
    };
    let ended = lab.span("transaction", db.transaction(caller)).await;
    let doomed = ended.is_err_and(|error| matches!(error.downcast_ref(), Some(Error::Doomed(_))));
    lab.check(
        DOOMS,
        "doomed: true, row absent",
        format!("doomed: {doomed}, row {}", lab.marked("victim").await?),
    );
    Ok(())
}
