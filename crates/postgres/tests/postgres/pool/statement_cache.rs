//! A cached statement gives what a fresh one would.

use std::time::{Duration, SystemTime};

use task_postgres::{Database, Error, Isolation, Row, TransactionOptions};

use crate::support::fixture::{Fixture, assert_fails, parse, server};
use crate::support::pgbouncer::PgBouncer;

#[tokio::test]
async fn the_statement_cache_is_bounded() -> Result<(), Error> {
    let f = Fixture::new().await;
    for n in 0..600 {
        f.db.execute(&format!("select {n}"), &[]).await?;
    }
    let row =
        f.db.query_one("select count(*) from pg_prepared_statements", &[]);
    assert!((2..=256).contains(&row.await?.get::<_, i64>(0)));
    Ok(())
}

#[tokio::test]
async fn cached_statements_follow_a_changed_table() -> Result<(), Error> {
    let f = Fixture::new().await;
    f.insert(1).await?;
    let columns = async || Ok::<_, Error>(f.db.query_one("table orders", &[]).await?.len());
    assert_eq!(columns().await?, 1);
    f.observer
        .batch_execute("alter table orders add a int")
        .await?;
    assert_eq!(columns().await?, 2);
    f.db.batch_execute("alter table orders add b int").await?;
    assert_eq!(f.db.transaction(columns()).await?, 3);
    let undone = f.db.transaction(async {
        f.db.execute("alter table orders add c int", &[]).await?;
        assert_eq!(columns().await?, 4);
        f.db.set_rollback_only()
    });
    assert_fails!(undone.await, Error::RollbackOnly(_));
    assert_eq!(f.db.transaction(columns()).await?, 3);
    Ok(())
}

fn columns(row: &Row) -> Vec<&str> {
    row.columns().iter().map(|column| column.name()).collect()
}

async fn utility_statements_are_described_each_time(f: &Fixture) -> Result<(), Error> {
    for select in [
        "select 7 as id, 1999 as cents",
        "select 1999 as cents, 7 as id",
    ] {
        for (setup, read) in [
            (
                format!("declare c cursor for {select}"),
                "fetch 1000 from c",
            ),
            (format!("prepare p as {select}"), "execute p"),
            (
                format!("create temp table scratch as {select}"),
                "table scratch",
            ),
        ] {
            let row = f.db.transaction(async {
                let hidden = format!("select run($${setup}$$)");
                f.db.execute(&hidden, &[]).await?;
                f.db.query_one(read, &[]).await
            });
            let row = row.await?;
            assert_eq!((row.get("id"), row.get("cents")), (7, 1999), "{read}");
        }
    }
    Ok(())
}

const RUN: &str = "create function run(sql text) returns void language plpgsql \
                   as 'begin execute sql; end'";

#[tokio::test]
async fn cursors_and_temporary_tables_of_one_name_keep_their_own_columns() -> anyhow::Result<()> {
    let f = Fixture::new().await;
    f.observer.batch_execute(RUN).await?;
    Ok(utility_statements_are_described_each_time(&f).await?)
}

#[tokio::test]
async fn a_temporary_table_hides_the_table_that_a_cached_statement_read() -> Result<(), Error> {
    let f = Fixture::new().await;
    f.insert(1).await?;
    let hide = "create temp table orders as select 2 as id";
    for (setup, id) in [(hide, 2), ("select", 1), (hide, 2)] {
        let row = f.db.transaction(async {
            f.db.execute(setup, &[]).await?;
            f.db.execute("declare c cursor for table orders", &[])
                .await?;
            f.db.query_one("fetch c", &[]).await
        });
        assert_eq!(row.await?.get::<_, i32>(0), id);
    }
    Ok(())
}

#[tokio::test]
async fn a_procedure_that_another_process_replaces_has_its_new_columns() -> anyhow::Result<()> {
    let f = Fixture::new().await;
    for outputs in ["out id int, out cents int", "out cents int, out id int"] {
        let create = format!(
            "drop procedure if exists p; create procedure p({outputs}) language plpgsql \
             as 'begin id := 7; cents := 1999; end'"
        );
        f.observer.batch_execute(&create).await?;
        let row = f.db.query_one("call p(null, null)", &[]).await?;
        assert_eq!((row.get("id"), row.get("cents")), (7, 1999));
    }
    Ok(())
}

#[tokio::test]
async fn the_cache_takes_no_snapshot_before_the_bodys_first_query() -> Result<(), Error> {
    let f = Fixture::new().await;
    let body = f.db.transaction(async {
        f.db.execute("set local lock_timeout = 0", &[]).await?;
        f.db.execute("set transaction isolation level repeatable read", &[])
            .await?;
        f.db.batch_execute("lock orders in access share mode")
            .await?;
        f.observer
            .batch_execute("insert into orders values (1)")
            .await?;
        f.db.execute("table orders", &[]).await
    });
    assert_eq!(body.await?, 1);
    Ok(())
}

#[tokio::test]
async fn a_branch_does_not_wait_for_one_that_nobody_polls() -> Result<(), Error> {
    let f = Fixture::new().await;
    f.insert(1).await?;
    let body = f.db.transaction(async {
        let mut parked = Box::pin(f.insert(2));
        assert!(futures_util::poll!(&mut parked).is_pending());
        f.insert(3).await?;
        parked.await
    });
    body.await?;
    f.assert_idle_with_rows(&[1, 2, 3]).await;
    Ok(())
}

#[tokio::test]
async fn a_temporary_table_has_its_own_parameter_types() -> anyhow::Result<()> {
    let f = Fixture::new().await;
    f.observer.batch_execute(RUN).await?;
    for (kind, matches) in [("text", 0), ("char(3)", 1), ("text", 0)] {
        let create = format!("create temp table scratch as select 'a'::{kind} as code");
        let found = f.db.transaction(async {
            f.db.execute("select run($1)", &[&create]).await?;
            f.db.execute("select from scratch where code = $1", &[&"a "])
                .await
        });
        assert_eq!(found.await?, matches, "{kind}");
    }
    Ok(())
}

/// Two tenants, each a role with a schema of its name, whose tables differ in every way.
async fn tenants_keep_their_own_types(f: &Fixture, prefix: &str) -> anyhow::Result<()> {
    let (a, b) = (format!("{prefix}_a"), format!("{prefix}_b"));
    let create = format!(
        "create role {a}; create schema authorization {a}; \
         create role {b}; create schema authorization {b}; \
         set role {a}; create table {a}.events (id int, at timestamp); \
         set role {b}; create table {b}.events (at timestamptz, note text, id int); reset role"
    );
    f.observer.batch_execute(&create).await?;
    let noon = SystemTime::UNIX_EPOCH + Duration::from_secs(12 * 3600);
    let mut id = 0;
    for enter in [
        "set local search_path = TENANT",
        "select set_config('search_path', 'TENANT', true)",
        "select set_config('search_path', '\"$user\"', true), set_config('role', 'TENANT', true)",
    ] {
        for (tenant, expected) in [(&a, &["id", "at"][..]), (&b, &["at", "note", "id"])].repeat(2) {
            id += 1;
            let row = f.db.transaction(async {
                f.db.batch_execute("set local timezone = 'Asia/Tokyo'")
                    .await?;
                f.db.execute(&enter.replace("TENANT", tenant), &[]).await?;
                let insert = "insert into events (id, at) values ($1, $2)";
                f.db.execute(insert, &[&id, &noon]).await?;
                f.db.query_one("select * from events where id = $1", &[&id])
                    .await
            });
            let row = row.await?;
            assert_eq!(columns(&row), expected, "{enter}");
            assert_eq!(row.get::<_, SystemTime>("at"), noon, "{enter}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn each_tenants_schema_has_its_own_columns_and_parameter_types() -> anyhow::Result<()> {
    tenants_keep_their_own_types(&Fixture::new().await, "tenant").await
}

async fn new_columns_fail_no_transaction(f: &Fixture) -> anyhow::Result<()> {
    f.insert(0).await?;
    let read = async || Ok::<_, Error>(f.db.query_one("table orders limit 1", &[]).await?.len());
    let mut width = 1;
    let mut widen = async || {
        assert_eq!(f.db.transaction(read()).await.unwrap(), width);
        width += 1;
        let alter = format!("alter table orders add c{width} int");
        f.observer.batch_execute(&alter).await.unwrap();
        width
    };

    let expected = widen().await;
    assert_eq!(read().await?, expected);

    let expected = widen().await;
    let serializable = TransactionOptions::new().isolation(Isolation::Serializable);
    let first = f.db.transaction_with(serializable, async {
        let width = read().await?;
        let level = f.db.query_one("show transaction_isolation", &[]).await?;
        assert_eq!(level.get::<_, &str>(0), "serializable");
        Ok::<_, Error>(width)
    });
    assert_eq!(first.await?, expected);

    let expected = widen().await;
    let second = f.db.transaction(async {
        f.insert(1).await?;
        read().await
    });
    assert_eq!(second.await?, expected);

    let expected = widen().await;
    let branches =
        f.db.transaction(async { tokio::try_join!(read(), f.insert(2), read()) });
    assert_eq!(branches.await?, (expected, (), expected));
    assert_eq!(f.committed().await, [0, 1, 2]);
    Ok(())
}

#[tokio::test]
async fn a_column_that_another_process_adds_fails_no_transaction() -> anyhow::Result<()> {
    new_columns_fail_no_transaction(&Fixture::new().await).await
}

#[tokio::test]
async fn a_large_result_may_gain_a_column_of_a_new_type() -> anyhow::Result<()> {
    let f = Fixture::new().await;
    let read = async || {
        f.db.execute("select", &[]).await?;
        f.db.query("table orders", &[]).await
    };
    let fill = "insert into orders select generate_series(1, 50000)";
    f.observer.batch_execute(fill).await?;
    f.db.transaction(read()).await?;
    let alter = "create type state as enum ('new'); alter table orders add state state";
    f.observer.batch_execute(alter).await?;
    assert_eq!(
        columns(&f.db.transaction(read()).await?[0]),
        ["id", "state"]
    );
    Ok(())
}

#[tokio::test]
async fn a_parameter_follows_a_column_that_another_process_widens() -> anyhow::Result<()> {
    let f = Fixture::new().await;
    let body = f.db.transaction(async {
        f.insert(1).await?;
        f.insert(2).await
    });
    body.await?;
    f.observer
        .batch_execute("alter table orders alter id type bigint")
        .await?;
    let body = f.db.transaction(async {
        f.db.execute("select", &[]).await?;
        f.db.execute("insert into orders values ($1)", &[&i64::MAX])
            .await
    });
    assert_eq!(body.await?, 1);
    Ok(())
}

#[tokio::test]
async fn a_value_is_stored_exactly_after_another_process_changes_its_column() -> anyhow::Result<()>
{
    let (host, port) = (server().await.directory().display(), server().await.port());
    let tokyo = format!("host={host} port={port} user=postgres options='-c timezone=Asia/Tokyo'");
    let f = Fixture::through(parse(tokyo), |db| db).await;
    let noon = SystemTime::UNIX_EPOCH + Duration::from_secs(12 * 3600);
    let create = "create table times (at timestamp); create table codes (code char(2))";
    f.observer.batch_execute(create).await?;
    for (time, text) in [("timestamp", "char(2)"), ("timestamptz", "text")].repeat(2) {
        let alter = format!(
            "truncate times, codes; alter table times alter at type {time}; \
             alter table codes alter code type {text}"
        );
        f.observer.batch_execute(&alter).await?;
        f.db.execute("insert into times values ($1)", &[&noon])
            .await?;
        f.db.execute("insert into codes values ($1)", &[&"a "])
            .await?;
        let row = f
            .observer
            .query_one("select * from times, codes", &[])
            .await?;
        assert_eq!(
            (row.get("at"), row.get("code")),
            (noon, "a "),
            "{time}, {text}"
        );
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs PgBouncer: see scripts/pgbouncer"]
async fn pgbouncer_shares_no_stale_statement() -> anyhow::Result<()> {
    let pooler = PgBouncer::start(server().await, &[("default_pool_size", "1")]);
    let mut f = Fixture::new().await;
    // PgBouncer passes no search path on, so the role brings it.
    let schema: String = f
        .observer
        .query_one("select current_schema::text", &[])
        .await?
        .get(0);
    let role = format!(
        "create user shop superuser password 'x'; alter user shop set search_path = {schema}; {RUN}"
    );
    f.observer.batch_execute(&role).await?;
    let options = parse(format!("{} user=shop", pooler.connection_string()));
    f.db = Database::builder(options).max_connections(1).build()?;
    utility_statements_are_described_each_time(&f).await?;
    tenants_keep_their_own_types(&f, "pooled").await?;
    new_columns_fail_no_transaction(&f).await
}
