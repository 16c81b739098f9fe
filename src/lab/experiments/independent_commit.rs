use anyhow::Result;
use bounded_executor::{fallible, named};

use crate::lab::harness::{
    Check, ExecutorKind, Experiment, Lab, Procedure, Propagation, insert_row, pool,
};

pub const EXPERIMENT: Experiment = Experiment {
    name: "independent-commit",
    claim: "A worker cannot see the caller's uncommitted row, and its own commit outlives the \
        caller's rollback.",
    why: "The worker begins a transaction of its own, on another connection. To the server \
        the two are unrelated, so neither sees the other's work in progress, and neither \
        can undo it.",
    spring: "The same: `@Transactional` on an `@Async` method starts a new transaction on the \
        worker.",
    difference: "None.",
    try_next: "Run `outbox`, which makes the follow-up depend on the commit.",
    file: file!(),
    needs_database: true,
    procedure: &Procedure {
        setup: SETUP,
        checks: &[UNSEEN, SURVIVES],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    executor: ExecutorKind,
    callers_write: Propagation,
}

const SETUP: Setup = Setup {
    executor: ExecutorKind::Pool,
    callers_write: Propagation::Required,
};

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let db = lab.database_with_table().await?;
    let workers = lab.build_as(setup.executor, pool("workers", 1, 0))?;

    let task_db = db.clone();
    let look_and_write = fallible(async move {
        let body = async {
            insert_row(&task_db, "worker").await?;
            let sql = "select from lab_rows where tag = 'caller'";
            anyhow::Ok(task_db.query(sql, &[]).await?.len())
        };
        task_db.transaction(body).await
    });
    let caller = async {
        let write = insert_row(&db, "caller");
        setup.callers_write.run(&db, write).await?;
        let task = workers.submit_async(named("look and write", look_and_write));
        let rows = task.await?.await?;
        lab.check(UNSEEN, "0 rows", format!("{rows} rows"));
        Ok(())
    };
    lab.rolled_back_transaction(caller).await?;

    let callers = lab.row_state("caller").await?;
    let workers = lab.row_state("worker").await?;
    lab.check(
        SURVIVES,
        "caller's row absent, worker's row committed",
        format!("caller's row {callers}, worker's row {workers}"),
    );
    Ok(())
}

const UNSEEN: Check<Setup> = Check {
    label: "worker cannot see caller's uncommitted row",
    fails_when: "the caller commits its row in a transaction of its own",
    control: |setup| setup.callers_write = Propagation::RequiresNew,
};
const SURVIVES: Check<Setup> = Check {
    label: "worker commit survives caller rollback",
    fails_when: "the executor runs each task on its caller",
    control: |setup| setup.executor = ExecutorKind::Synchronous,
};
