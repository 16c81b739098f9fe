//! Connections that still work, but should no longer be lent.

use std::time::Duration;

use task_postgres::{Database, DatabaseBuilder, Error};
use throwaway_postgres::Server;

use crate::support::fixture::{Fixture, parse, server};

#[tokio::test]
async fn the_pool_leaves_a_demoted_primary_without_failing_a_write() -> anyhow::Result<()> {
    let (old, new) = tokio::try_join!(Server::start(), Server::start())?;
    let old_admin = parse(old.connection_string()).connect().await?;
    let new_admin = parse(new.connection_string()).connect().await?;
    for admin in [&old_admin, &new_admin] {
        admin.batch_execute("create table orders (id int)").await?;
    }
    let options = parse(format!(
        "host={},{} port={},{} user=postgres target_session_attrs=read-write",
        old.directory().display(),
        new.directory().display(),
        old.port(),
        new.port(),
    ));
    let db = Database::builder(options).build()?;
    let insert = || db.execute("insert into orders values (1)", &[]);
    tokio::try_join!(insert(), insert(), insert())?;

    old_admin
        .batch_execute("alter system set default_transaction_read_only = on")
        .await?;
    old_admin.batch_execute("select pg_reload_conf()").await?;
    // A new session starts only once the server has signalled every old one.
    let is_demoted = async || {
        let client = parse(old.connection_string()).connect().await?;
        let row = client.query_one("show transaction_read_only", &[]).await?;
        anyhow::Ok(row.get::<_, &str>(0) == "on")
    };
    while !is_demoted().await? {}

    for _ in 0..5 {
        db.transaction(insert()).await?;
        insert().await?;
    }
    assert_eq!(new_admin.execute("table orders", &[]).await?, 10);
    Ok(())
}

#[tokio::test]
async fn a_connection_closes_when_it_is_idle_or_old_but_not_during_a_lease() -> Result<(), Error> {
    const BRIEF: Duration = Duration::from_millis(20);
    for setting in [
        DatabaseBuilder::max_idle_time,
        DatabaseBuilder::max_connection_age,
    ] {
        let f = Fixture::with(|db| setting(db, BRIEF)).await;
        let outlasts_it = f.db.transaction(async {
            f.db.execute("select pg_sleep(0.05)", &[]).await?;
            f.insert(1).await
        });
        outlasts_it.await?;
        f.until_sessions("true", 0).await;
        f.insert(2).await?;
        assert_eq!(f.committed().await, [1, 2]);
    }
    Ok(())
}

#[tokio::test]
async fn a_connection_that_is_never_idle_still_grows_old() -> Result<(), Error> {
    let f = Fixture::with(|db| db.max_connection_age(Duration::from_millis(20))).await;
    let sql = "select pg_backend_pid(), pg_sleep(0.02)";
    let backend: i32 = f.db.query_one(sql, &[]).await?.get(0);
    assert_ne!(f.backend().await, backend);
    Ok(())
}

#[tokio::test]
async fn a_refused_write_ends_a_connection_that_was_to_be_writable() {
    let text = server().await.connection_string() + " target_session_attrs=read-write";
    let f = Fixture::through(parse(text), |db| db).await;
    let backend = f.backend().await;
    let refuse = "do 'begin raise read_only_sql_transaction; end'";
    f.db.execute(refuse, &[]).await.unwrap_err();
    assert_ne!(f.backend().await, backend);
}
