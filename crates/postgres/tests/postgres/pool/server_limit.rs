//! A server that admits fewer connections than the pool may open.

use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use task_postgres::{Database, DatabaseBuilder, Error, SqlState};

use crate::support::fixture::{TEST_TIMEOUT, assert_fails, options, parse, server};
use crate::support::pgbouncer::PgBouncer;
use crate::support::proxy::TcpProxy;

async fn limited(user: &str, limit: u32, address: &str) -> DatabaseBuilder {
    let admin = options().await.connect().await.unwrap();
    let create = format!("create user {user} connection limit {limit}");
    admin.batch_execute(&create).await.unwrap();
    let options = parse(format!("{address} user={user} dbname=postgres"));
    Database::builder(options).lease_timeout(TEST_TIMEOUT)
}

#[tokio::test]
async fn callers_share_the_connections_that_there_are_and_seldom_ask_for_more() -> anyhow::Result<()>
{
    let proxy = TcpProxy::start().await;
    let db = limited("three", 3, &proxy.address()).await.build()?;
    let started = Instant::now();
    try_join_all((0..300).map(|_| db.execute("select pg_sleep(0.001)", &[]))).await?;
    // Each of the three successful connects lets the other waiting callers try once more.
    let allowed = 40 + started.elapsed().as_millis() / 100;
    let attempts = proxy.connections_accepted();
    assert!(attempts as u128 <= allowed, "{attempts} attempts");
    Ok(())
}

#[tokio::test]
async fn a_caller_gets_in_once_another_client_leaves() -> anyhow::Result<()> {
    let proxy = TcpProxy::start().await;
    let db = limited("one", 1, &proxy.address()).await.build()?;
    let rival = db.connect_options().connect().await?;
    let leave = async {
        while proxy.connections_accepted() < 3 {
            tokio::task::yield_now().await;
        }
        drop(rival);
        Ok(())
    };
    let both = async { tokio::try_join!(db.execute("select", &[]), leave) };
    assert_eq!(both.await?.0, 1);
    Ok(())
}

#[tokio::test]
async fn the_wait_ends_with_the_servers_refusal_and_its_code() -> anyhow::Result<()> {
    let db = limited("nil", 0, &server().await.connection_string()).await;
    let db = db.lease_timeout(Duration::from_millis(50)).build()?;
    for _ in 0..2 {
        let error = assert_fails!(db.execute("select", &[]).await, Error::Connect(_));
        assert_eq!(error.code(), Some(&SqlState::TOO_MANY_CONNECTIONS));
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs PgBouncer: see scripts/pgbouncer"]
async fn callers_also_wait_at_the_limit_of_pgbouncer() -> anyhow::Result<()> {
    let pooler = PgBouncer::start(server().await, &[("max_client_conn", "3")]);
    let db = Database::builder(parse(pooler.connection_string()));
    let db = db.lease_timeout(TEST_TIMEOUT).build()?;
    let counts = try_join_all((0..50).map(|_| db.execute("select", &[]))).await?;
    assert_eq!(counts, [1; 50]);
    Ok(())
}
