use anyhow::Result;
use bounded_executor::{Policy, fallible, named};

use crate::lab::harness::{Claim, Experiment, Lab, hold, mark, pool, rolled_back};

const UNSEEN: Claim = Claim::new(
    "worker cannot see caller's uncommitted row",
    "the row is committed first",
);
const SURVIVES: Claim = Claim::new(
    "worker commit survives caller rollback",
    "a full pool gives the task back to its caller",
);

pub const EXPERIMENT: Experiment = Experiment {
    name: "independent-commit",
    claim: "A worker cannot see the caller's uncommitted row, and its own commit outlives the \
        caller's rollback.",
    why: "The worker begins a transaction of its own, on another connection. The two are \
        strangers to the server, so neither sees the other's work in progress, and neither \
        can undo it.",
    spring: "The same: `@Transactional` on an `@Async` method starts a new transaction on the \
        worker.",
    difference: "None.",
    try_next: "Run `outbox`, which makes the follow-up depend on the commit.",
    file: file!(),
    needs_database: true,
    checks: &[UNSEEN, SURVIVES],
    run: |lab| Box::pin(run(lab)),
};

async fn run(lab: &Lab) -> Result<()> {
    let db = lab.database_with_marks().await?;
    let workers = lab.build(pool("workers", 1, 0).policy(Policy::CallerRuns))?;
    let _busy = if lab.sabotages(SURVIVES) {
        Some(hold(&workers, "busy").await?)
    } else {
        None
    };
    if lab.sabotages(UNSEEN) {
        mark(db.clone(), "caller").await?;
    }

    let its_db = db.clone();
    let look_and_write = async move {
        let body = async {
            mark(its_db.clone(), "worker").await?;
            its_db
                .query("select from marks where tag = 'caller'", &[])
                .await
        };
        its_db.transaction(body).await
    };
    let caller = async {
        mark(db.clone(), "caller").await?;
        let rows = workers
            .submit_async(named("look and write", fallible(look_and_write)))
            .await?
            .await?;
        lab.check(UNSEEN, "0 rows", format!("{} rows", rows.len()));
        Ok(())
    };
    lab.span("transaction, rolled back", rolled_back(&db, caller))
        .await?;

    let seen = format!(
        "caller's row {}, worker's row {}",
        lab.marked("caller").await?,
        lab.marked("worker").await?
    );
    lab.check(
        SURVIVES,
        "caller's row absent, worker's row committed",
        seen,
    );
    Ok(())
}
