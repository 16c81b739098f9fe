use anyhow::Result;
use bounded_executor::{Executors, Policy, proxy};
use task_postgres::Database;

use crate::lab::harness::{Claim, Experiment, Lab, fate, latch, transaction_id};

const ACTIVE: Claim = Claim::new(
    "caller real JDBC transaction active",
    "the caller opens no transaction",
);
const ABSENT: Claim = Claim::new(
    "transaction absent on worker",
    "a full pool gives the task back to its caller",
);
const RETURNED: Claim = Claim::new("JDBC lease returned", "another transaction holds a lease");

pub const EXPERIMENT: Experiment = Experiment {
    name: "transaction",
    claim: "The caller's transaction does not follow a task to its worker.",
    why: "A transaction is bound to the task that began it. The executor moves the work, and \
        not that binding, so the worker's statements each commit alone on another \
        connection. The server confirms both sides: two statements share a transaction id \
        only on the caller.",
    spring: "`DataSourceTransactionManager` keeps the connection in thread-locals, which a worker \
        does not have.",
    difference: "The binding is task-local, since async code changes threads. \"JDBC\" in the labels \
        stands for a tokio-postgres connection.",
    try_next: "Run `caller-runs`, where the task does see the transaction, and `outbox` for the \
        remedy.",
    file: file!(),
    needs_database: true,
    checks: &[ACTIVE, ABSENT, RETURNED],
    run: |lab| Box::pin(run(lab)),
};

/// Asks the library and the server whether this task is in a transaction. The server's answer:
/// two statements get the same transaction id only inside one.
async fn transaction_here(db: &Database) -> Result<String> {
    let (first, second) = (transaction_id(db).await?, transaction_id(db).await?);
    Ok(format!(
        "library: {}, server: {}",
        db.in_transaction(),
        first == second
    ))
}

struct Worker {
    db: Database,
}

#[proxy]
impl Worker {
    #[submit("orders")]
    async fn transaction(&self) -> Result<String> {
        transaction_here(&self.db).await
    }
}

async fn run(lab: &Lab) -> Result<()> {
    let db = lab.database()?;
    let (_release, released) = latch();
    let orders = if lab.sabotages(ABSENT) {
        let full = lab.build(lab.orders().queue(0).policy(Policy::CallerRuns))?;
        full.execute(move || released.wait())?;
        full
    } else {
        lab.build(lab.orders())?
    };
    let worker = WorkerProxy::new(Worker { db: db.clone() }, &Executors::new([orders])?)?;

    let before = db.leases();
    let caller = async {
        let seen = format!(
            "{}, open: {}",
            transaction_here(&db).await?,
            lab.transactions_on_server().await?
        );
        lab.check(ACTIVE, "library: true, server: true, open: 1", seen);
        let during = db.leases();
        lab.check(
            ABSENT,
            "library: false, server: false",
            fate(worker.transaction().await).await,
        );
        anyhow::Ok(during)
    };
    let during = if lab.sabotages(ACTIVE) {
        caller.await?
    } else {
        lab.span("transaction", db.transaction(caller)).await?
    };

    let afterwards = async {
        let seen = format!(
            "leases: {before}, {during}, {}; open: {}",
            db.leases(),
            lab.transactions_on_server().await?
        );
        lab.check(RETURNED, "leases: 0, 1, 0; open: 0", seen);
        Ok(())
    };
    if lab.sabotages(RETURNED) {
        db.transaction(afterwards).await
    } else {
        afterwards.await
    }
}
