//! The record of what each message should do. It commits with the message, so a crash or a
//! failover keeps both or neither.

use std::time::SystemTime;

use task_postgres::{Database, Error};

use crate::Sent;

const SCHEMA: &str = "
    create table commits (key text primary key, count bigint not null);
    create table orders (
        number bigint primary key, message bigint not null,
        key text, commit_rank bigint, not_before timestamptz)";

/// The row in `commits` stays locked until the transaction ends, so its count ranks the commits of a
/// key without any help from the outbox.
const INSERT: &str = "
    with counted as (
        insert into commits select $3::text, 1 where $3 is not null
        on conflict (key) do update set count = commits.count + 1 returning count)
    insert into orders
    select unnest($1::bigint[]), unnest($2::bigint[]), $3, (select count from counted), $4::timestamptz";

pub struct Order {
    pub sent: Sent,
    pub key: Option<String>,
    /// By this machine's clock, which is also the servers'.
    pub not_before: Option<SystemTime>,
}

pub async fn create_tables(db: &Database) -> Result<(), Error> {
    db.batch_execute(SCHEMA).await
}

/// Call this after the enqueue. Before it, the lock would put the producers of a key in order, which
/// is the outbox's job.
pub async fn insert(
    db: &Database,
    sent: &[Sent],
    key: Option<&str>,
    not_before: Option<SystemTime>,
) -> Result<u64, Error> {
    let (numbers, ids): (Vec<_>, Vec<_>) = sent.iter().map(|s| (s.number as i64, s.id)).unzip();
    db.execute(INSERT, &[&numbers, &ids, &key, &not_before])
        .await
}

/// Those of one key are adjacent, and in the order in which they must be delivered.
pub async fn surviving(db: &Database) -> Result<Vec<Order>, Error> {
    let sql =
        "select number, message, key, not_before from orders order by key, commit_rank, number";
    let orders = db.query(sql, &[]).await?.into_iter().map(|row| Order {
        sent: Sent {
            number: row.get::<_, i64>(0) as u64,
            id: row.get(1),
        },
        key: row.get(2),
        not_before: row.get(3),
    });
    Ok(orders.collect())
}
