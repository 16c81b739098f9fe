//! A dead connection never reaches the next borrower.

use std::time::Duration;

use task_postgres::{Database, Error};
use throwaway_postgres::Server;

use crate::support::fixture::{ENDLESS, Fixture, assert_fails, parse};
use crate::support::proxy::Fault;

#[tokio::test]
async fn killed_while_idle() {
    let f = Fixture::new().await;
    f.backend().await;
    for id in 0..20 {
        f.kill_sessions().await;
        match id % 2 {
            0 => f.insert(id).await.unwrap(),
            _ => f.db.transaction(f.insert(id)).await.unwrap(),
        }
    }
    f.assert_idle_with_rows(&Vec::from_iter(0..20)).await;
}

#[tokio::test]
async fn killed_during_a_statement() {
    let f = Fixture::new().await;
    let kill = async {
        f.until_sleeping().await;
        f.kill_sessions().await;
    };
    let (outcome, ()) = tokio::join!(f.db.transaction(f.db.execute(ENDLESS, &[])), kill);
    assert_fails!(outcome, Error::ConnectionLost(why) if why.contains("57P01"));
    f.assert_idle_with_rows(&[]).await;
}

#[tokio::test]
async fn a_statement_that_is_cut_off_is_stopped_on_the_server() {
    let (f, proxy) = Fixture::proxied(|db| db).await;
    let cut = async {
        f.until_sleeping().await;
        proxy.cut_all();
    };
    let (outcome, ()) = tokio::join!(f.db.transaction(f.db.execute(ENDLESS, &[])), cut);
    assert_fails!(outcome, Error::ConnectionLost(_));
    f.assert_idle_with_rows(&[]).await;
}

#[tokio::test]
async fn a_begin_that_is_cut_or_frozen_moves_to_another_connection() {
    for fault in [Fault::CutBefore, Fault::CutAfter, Fault::Freeze] {
        let (f, proxy) = Fixture::proxied(|db| db.statement_timeout(Duration::from_secs(3))).await;
        let backend = f.backend().await;
        proxy.on("BEGIN", fault);
        f.db.transaction(f.insert(1)).await.unwrap();
        assert_ne!(f.backend().await, backend);
        f.assert_idle_with_rows(&[1]).await;
    }
}

#[tokio::test]
async fn a_failed_begin_never_runs_the_body() {
    let (f, proxy) = Fixture::proxied(|db| db).await;
    proxy.on("BEGIN", Fault::CutBefore);
    assert_fails!(
        f.db.transaction(f.insert(1)).await,
        Error::ConnectionLost(_)
    );
    f.assert_idle_with_rows(&[]).await;
}

#[tokio::test]
async fn the_pool_recovers_from_a_crash_of_the_server() -> anyhow::Result<()> {
    let server = Server::builder().durable(true).start().await?;
    let db = Database::builder(parse(server.connection_string())).build()?;
    let create = db.batch_execute("create table orders as select 1 as id");
    tokio::try_join!(create, db.execute("select", &[]), db.execute("select", &[]))?;
    let outcome = db.transaction(async {
        db.execute("delete from orders", &[]).await?;
        server.crash_and_restart().await.unwrap();
        db.execute("select", &[]).await
    });
    assert_fails!(outcome.await, Error::ConnectionLost(_));
    assert_eq!(db.query("select * from orders", &[]).await?.len(), 1);
    Ok(())
}
