//! Transactions and the outbox, beside bare SQL on the same server, with fsync on.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use bounded_executor::Executor;
use deadpool_postgres::{Manager, Pool};
use task_postgres::tokio_postgres::{Client, NoTls};
use task_postgres::{ConnectOptions, Database, Outbox};
use throwaway_postgres::Server;
use tokio::task::JoinSet;

use super::{Candidate, Workload};
use crate::params::{Params, Scenario};
use crate::scenarios::RUNTIME;
use crate::timing::{Sample, timed};

const BARE_LOOPS: &[Candidate] = &[
    Candidate::Rust("bare-single", bare_drain::<1>),
    Candidate::Rust("bare-batched", bare_drain::<100>),
];
const RAW: &[Candidate] = &[Candidate::Rust("raw-deadpool", raw_transactions)];

/// `workers` is the number of clients, or the backlog.
pub const WORKLOADS: &[Workload] = &[
    Workload::new("transaction-1", Scenario::Database, RAW)
        .workers(1)
        .ours(our_transactions),
    Workload::new("transaction-8", Scenario::Database, RAW)
        .workers(8)
        .ours(our_transactions),
    Workload::new("outbox", Scenario::Database, BARE_LOOPS)
        .workers(30_000)
        .ours(our_drain),
    Workload::new("outbox-10x", Scenario::Backlog, BARE_LOOPS.split_at(1).1)
        .workers(300_000)
        .ours(our_drain),
];

static SERVER: LazyLock<Server> = LazyLock::new(|| {
    RUNTIME
        .block_on(Server::builder().durable(true).start())
        .unwrap()
});

fn options() -> ConnectOptions {
    ConnectOptions::parse(&SERVER.connection_string()).unwrap()
}

fn prepared(sql: &str) -> Client {
    let client = RUNTIME.block_on(options().connect()).unwrap();
    let fresh = format!("drop schema public cascade; create schema public; {sql}");
    RUNTIME.block_on(client.batch_execute(&fresh)).unwrap();
    client
}

const INSERT: &str = "insert into orders values ($1)";

fn transactions<F>(clients: usize, one: impl Fn() -> F + Clone + Send + 'static) -> Sample
where
    F: Future<Output = Result<()>> + Send,
{
    prepared("create table orders (amount int)");
    let run = |each: u64| {
        let client = |_| {
            let one = one.clone();
            async move {
                for _ in 0..each {
                    one().await.unwrap();
                }
            }
        };
        RUNTIME.block_on(async {
            JoinSet::from_iter((0..clients).map(client))
                .join_all()
                .await
        });
        each * clients as u64
    };
    run(20);
    timed(|| run(500))
}

fn our_transactions(params: &Params) -> Sample {
    let db = Database::builder(options())
        .max_connections(params.workers)
        .build()
        .unwrap();
    transactions(params.workers, move || {
        let db = db.clone();
        async move { Ok(db.transaction(db.execute(INSERT, &[&31])).await.map(drop)?) }
    })
}

fn raw_transactions(params: &Params) -> Sample {
    let manager = Manager::new(SERVER.connection_string().parse().unwrap(), NoTls);
    let pool = Pool::builder(manager)
        .max_size(params.workers)
        .build()
        .unwrap();
    transactions(params.workers, move || {
        let pool = pool.clone();
        async move {
            let mut client = pool.get().await?;
            let transaction = client.transaction().await?;
            transaction
                .execute(&transaction.prepare_cached(INSERT).await?, &[&31])
                .await?;
            Ok(transaction.commit().await?)
        }
    })
}

fn fill(table: &str, rows: usize) -> String {
    format!(
        "insert into {table} (topic, payload) select 'order', repeat('x', 100)::bytea from generate_series(1, {rows}); analyze {table}"
    )
}

fn bare_drain<const BATCH: usize>(params: &Params) -> Sample {
    let table = "create table bare (id bigserial primary key, topic text, payload bytea)";
    let client = prepared(&format!("{table}; {}", fill("bare", params.workers)));
    let sql = format!(
        "delete from bare where id = any (array(select id from bare order by id limit {BATCH} for update skip locked)) returning *"
    );
    let statement = RUNTIME.block_on(client.prepare(&sql)).unwrap();
    // Row by row, the whole backlog would take minutes.
    let batches = (params.workers / BATCH).min(if BATCH == 1 { 1000 } else { usize::MAX });
    let drain = async {
        let mut rows = 0;
        for _ in 0..batches {
            rows += client.query(&statement, &[]).await.unwrap().len() as u64;
        }
        rows
    };
    timed(|| RUNTIME.block_on(drain))
}

fn our_drain(params: &Params) -> Sample {
    let (client, backlog) = (prepared(""), params.workers as u64);
    let outbox = RUNTIME
        .block_on(Outbox::open(&Database::builder(options()).build().unwrap()))
        .unwrap();
    RUNTIME
        .block_on(client.batch_execute(&fill("task_outbox", params.workers)))
        .unwrap();
    let executor = Executor::builder("relay").build().unwrap();
    let drain = async {
        let relay = outbox
            .relay(&executor)
            .topics(["order"])
            .start(async |_| anyhow::Ok(()))
            .await
            .unwrap();
        relay.until(|report| report.delivered == backlog).await;
        relay.stop(Duration::MAX).await.unwrap().delivered
    };
    timed(|| RUNTIME.block_on(drain))
}
