//! The outbox behind a connection pooler.

use task_postgres::{Database, Outbox};
use throwaway_postgres::Server;

use crate::fixture::parse;
use crate::pgbouncer::PgBouncer;

#[tokio::test]
#[ignore = "needs PgBouncer: see scripts/pgbouncer"]
async fn a_producer_enqueues_through_a_transaction_pooler() -> anyhow::Result<()> {
    let server = Server::start().await?;
    let pooler = PgBouncer::start(&server, &[]);
    let db = Database::builder(parse(pooler.connection_string())).build()?;
    let outbox = Outbox::open(&db).await?;
    db.transaction(outbox.enqueue("mail", "")).await?;
    assert_eq!(outbox.counts().await?.pending, 1);
    Ok(())
}
