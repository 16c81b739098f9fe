//! Nested transactions, streams and `COPY` through a pooler in transaction mode.

use task_postgres::Database;

use super::{copy, nested, streams};
use crate::support::fixture::{Fixture, parse, server};
use crate::support::pgbouncer::PgBouncer;

#[tokio::test]
#[ignore = "needs PgBouncer: see scripts/pgbouncer"]
async fn pgbouncer_carries_nested_transactions_streams_and_copy() -> anyhow::Result<()> {
    let pooler = PgBouncer::start(server().await, &[("default_pool_size", "1")]);
    let mut f = Fixture::new().await;
    // PgBouncer passes no search path on, so the role brings it.
    let role = format!(
        "create user nester superuser password 'x'; alter user nester set search_path = {}",
        f.schema().await
    );
    f.observer.batch_execute(&role).await?;
    let options = parse(format!("{} user=nester", pooler.connection_string()));
    f.db = Database::builder(options).max_connections(1).build()?;
    nested::every_kind_of_failure_is_contained(&f).await?;
    f.db.batch_execute("truncate orders").await?;
    streams::other_work_runs_between_rows(&f).await?;
    f.db.batch_execute("truncate orders").await?;
    Ok(copy::both_directions_share_the_transaction(&f).await?)
}
