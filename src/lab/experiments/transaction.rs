use anyhow::Result;
use bounded_executor::{Executors, proxy};
use task_postgres::Database;

use crate::lab::harness::{
    Check, ExecutorKind, Experiment, Lab, Procedure, Propagation, await_outcome, orders_pool,
    transaction_id,
};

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
    procedure: &Procedure {
        setup: SETUP,
        checks: &[ACTIVE, ABSENT, RETURNED],
        run: |lab, setup| Box::pin(lab.transaction(setup.outer, run(lab, setup))),
    },
};

#[derive(Clone)]
struct Setup {
    executor: ExecutorKind,
    caller: Propagation,
    /// Surrounds the whole of `run`. `Supports` begins no transaction.
    outer: Propagation,
}

const SETUP: Setup = Setup {
    executor: ExecutorKind::Pool,
    caller: Propagation::Required,
    outer: Propagation::Supports,
};

/// Asks both the library and the server whether this task is in a transaction. On the server, two
/// statements get the same transaction id only inside one.
async fn in_transaction(db: &Database) -> Result<String> {
    let library = db.in_transaction();
    let server = transaction_id(db).await? == transaction_id(db).await?;
    Ok(format!("library: {library}, server: {server}"))
}

struct Worker {
    db: Database,
}

#[proxy]
impl Worker {
    #[submit("orders")]
    async fn transaction(&self) -> Result<String> {
        in_transaction(&self.db).await
    }
}

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let db = lab.database()?;
    let orders = lab.build_as(setup.executor, lab.with_options(orders_pool()))?;
    let worker = WorkerProxy::new(Worker { db: db.clone() }, &Executors::new([orders])?)?;
    let leases_before = db.leases();

    let caller = async {
        let on_caller = in_transaction(&db).await?;
        let open = lab.transactions_on_server().await?;
        let observed = format!("{on_caller}, open: {open}");
        lab.check(ACTIVE, "library: true, server: true, open: 1", observed);
        let leases_during = db.leases();

        let on_worker = await_outcome(worker.transaction().await).await;
        lab.check(ABSENT, "library: false, server: false", on_worker);
        Ok(leases_during)
    };
    let leases_during = lab.transaction(setup.caller, caller).await?;

    let leases = format!("{leases_before}, {leases_during}, {}", db.leases());
    let open = lab.transactions_on_server().await?;
    let observed = format!("leases: {leases}; open: {open}");
    lab.check(RETURNED, "leases: 0, 1, 0; open: 0", observed);
    Ok(())
}

const ACTIVE: Check<Setup> = Check {
    label: "caller real JDBC transaction active",
    fails_when: "the caller begins no transaction",
    control: |setup| setup.caller = Propagation::Supports,
};
const ABSENT: Check<Setup> = Check {
    label: "transaction absent on worker",
    fails_when: "the executor runs each task on its caller",
    control: |setup| setup.executor = ExecutorKind::Synchronous,
};
const RETURNED: Check<Setup> = Check {
    label: "JDBC lease returned",
    fails_when: "the caller's transaction is part of an outer one, which stays open",
    control: |setup| setup.outer = Propagation::Required,
};
