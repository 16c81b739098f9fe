use anyhow::{Result, bail};
use bounded_executor::{Executor, Policy, fallible, named};
use task_postgres::Error;

use crate::lab::harness::{
    Check, Experiment, Lab, Procedure, Propagation, hold, insert_row, thread_name, transaction_id,
};

pub const EXPERIMENT: Experiment = Experiment {
    name: "caller-runs",
    claim: "Under caller-runs, overload runs on the caller's thread and inside its transaction.",
    why: "A full pool gives the task back, and the submission awaits it. It is then part of \
        the caller's task, so it has the same transaction id and commits or rolls back \
        with it, unless it asks for a transaction of its own. The same code thus behaves one way when the \
        pool is quiet and another under load.",
    spring: "The same, with `CallerRunsPolicy`: only `REQUIRES_NEW` survives, and a joined \
        failure ends in `UnexpectedRollbackException`, though the caller never read the \
        future.",
    difference: "The failed commit's error says where the joined transaction failed. After shutdown \
        this policy refuses, where the JDK drops the task.",
    try_next: "Run `chapter31 run caller-runs --max 2`, and then `alternatives` for back-pressure \
        that keeps the boundary.",
    file: file!(),
    needs_database: true,
    procedure: &Procedure {
        setup: SETUP,
        checks: &[SHARED, UNDONE, SURVIVES, COMMIT_FAILS],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    threads: usize,
    second_write: Propagation,
    failing_task: Propagation,
}

const SETUP: Setup = Setup {
    threads: 1,
    second_write: Propagation::RequiresNew,
    failing_task: Propagation::Required,
};

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let pool = Executor::builder("orders").core(setup.threads).queue(0);
    let orders = lab.build(lab.with_options(pool.policy(Policy::CallerRuns)))?;
    // The pool is now full, so the caller runs every later task.
    let _busy = hold(&orders, "busy").await?;

    caller_rolls_back(lab, &orders, setup.second_write).await?;
    task_fails(lab, &orders, setup.failing_task).await
}

/// Two tasks write a row each, and then their caller rolls back.
async fn caller_rolls_back(lab: &Lab, orders: &Executor, second_write: Propagation) -> Result<()> {
    let db = lab.database_with_table().await?;
    let caller = async {
        let callers_id = transaction_id(&db).await?;
        let task_db = db.clone();
        let write = fallible(async move {
            insert_row(&task_db, "first").await?;
            let same = transaction_id(&task_db).await? == callers_id;
            anyhow::Ok(format!("on {}, same transaction: {same}", thread_name()))
        });
        let task = orders.submit_async(named("write", write)).await?;
        lab.check(SHARED, "on caller, same transaction: true", task.await?);

        let write = fallible(async move { second_write.run(&db, insert_row(&db, "second")).await });
        let task = orders.submit_async(named("write apart", write)).await?;
        Ok(task.await?)
    };
    lab.rolled_back_transaction(caller).await?;
    lab.check(UNDONE, "absent", lab.row_state("first").await?);
    lab.check(SURVIVES, "committed", lab.row_state("second").await?);
    Ok(())
}

/// A task fails. Its caller ignores that, and tries to commit.
async fn task_fails(lab: &Lab, orders: &Executor, propagation: Propagation) -> Result<()> {
    let db = lab.database()?;
    let caller = async {
        insert_row(&db, "caller").await?;
        let fail =
            fallible(async move { propagation.run::<()>(&db, async { bail!("inner") }).await });
        let task = orders.submit_async(named("fail", fail)).await?;
        let _ignored = task.await;
        Ok(())
    };
    let commit = lab.transaction(Propagation::Required, caller).await;
    // `Error::Doomed` is Spring's `UnexpectedRollbackException`.
    let refused = commit.is_err_and(|error| matches!(error.downcast_ref(), Some(Error::Doomed(_))));
    let observed = format!("doomed: {refused}, row {}", lab.row_state("caller").await?);
    lab.check(COMMIT_FAILS, "doomed: true, row absent", observed);
    Ok(())
}

const SHARED: Check<Setup> = Check {
    label: "caller-run task shares the caller's thread and transaction",
    fails_when: "the pool has a free thread",
    control: |setup| setup.threads = 2,
};
const UNDONE: Check<Setup> = Check {
    label: "caller rollback undoes caller-run write",
    fails_when: "the pool has a free thread",
    control: |setup| setup.threads = 2,
};
const SURVIVES: Check<Setup> = Check {
    label: "caller-run new transaction survives caller rollback",
    fails_when: "the task joins the caller's transaction",
    control: |setup| setup.second_write = Propagation::Required,
};
const COMMIT_FAILS: Check<Setup> = Check {
    label: "caller-run joined failure dooms caller commit",
    fails_when: "the task fails in a transaction of its own",
    control: |setup| setup.failing_task = Propagation::RequiresNew,
};
