//! Results, deadlines and the cost in round trips.

use std::time::Duration;

use task_postgres::{Database, Error, NotificationError};
use throwaway_postgres::Server;

use crate::support::fixture::{ENDLESS, Fixture, assert_fails, options, parse};

#[tokio::test]
async fn a_one_insert_transaction_takes_three_round_trips() -> Result<(), Error> {
    let (f, proxy) = Fixture::proxied(|db| db).await;
    f.insert(1).await?;
    proxy.take_round_trips();
    f.db.transaction(f.insert(2)).await?;
    assert_eq!(proxy.take_round_trips(), 3);
    // A connection that has been idle is pinged first.
    tokio::time::sleep(std::time::Duration::from_millis(1)).await;
    f.insert(3).await?;
    assert_eq!(proxy.take_round_trips(), 2);
    Ok(())
}

#[tokio::test]
async fn each_further_cached_statement_takes_one_round_trip() -> Result<(), Error> {
    let (f, proxy) = Fixture::proxied(|db| db).await;
    let body = async |id: i32| {
        f.insert(id).await?;
        f.db.query_one("select * from orders where id = $1", &[&id])
            .await?;
        f.insert(-id).await
    };
    f.db.transaction(body(1)).await?;
    proxy.take_round_trips();
    f.db.transaction(body(2)).await?;
    assert_eq!(proxy.take_round_trips(), 5);
    Ok(())
}

#[tokio::test]
async fn client_side_errors_leave_the_transaction_able_to_commit() -> Result<(), Error> {
    let f = Fixture::new().await;
    let series = "select generate_series(1, $1)";
    let body = async {
        assert!(f.db.query_opt(series, &[&0]).await?.is_none());
        assert_fails!(f.db.query_one(series, &[&0]).await, Error::RowCount(0));
        assert_fails!(
            f.db.query_opt(series, &[&50_000]).await,
            Error::RowCount(50_000)
        );
        assert_fails!(f.db.query(series, &[&"text"]).await, Error::Statement(_));
        assert_fails!(f.db.query(series, &[]).await, Error::Statement(_));
        f.insert(1).await
    };
    f.db.transaction(body).await?;
    f.assert_idle_with_rows(&[1]).await;
    Ok(())
}

#[tokio::test]
async fn a_statement_past_its_deadline_is_stopped_on_the_server() {
    let f = Fixture::with(|db| db.statement_timeout(Duration::from_secs(3))).await;
    let outcome = f.db.transaction(async {
        f.insert(1).await?;
        assert_fails!(f.db.execute(ENDLESS, &[]).await, Error::TimedOut(_));
        Ok(())
    });
    assert_fails!(outcome.await, Error::Doomed(_));
    f.assert_idle_with_rows(&[]).await;
}

#[tokio::test]
async fn a_schema_name_stays_text() -> anyhow::Result<()> {
    let schema = "Odd, \"name\"\t\\ -c work_mem=1 'é'";
    let client = options().await.search_path(schema).connect().await?;
    let create = format!("create schema \"{}\"", schema.replace('"', "\"\""));
    client.batch_execute(&create).await?;
    let row = client.query_one("select current_schema::text", &[]).await?;
    assert_eq!(row.get::<_, &str>(0), schema);
    Ok(())
}

#[tokio::test]
async fn a_listener_hears_commits_then_the_end_of_its_connection() -> anyhow::Result<()> {
    let f = Fixture::new().await;
    let (client, mut notifications) = f.db.connect_options().connect_with_notifications().await?;
    client.batch_execute("listen placed").await?;
    assert_eq!(f.db.leases(), 0);
    f.db.transaction(f.db.batch_execute("notify placed, '31'"))
        .await?;
    assert_eq!(notifications.recv().await?.payload(), "31");
    f.kill_sessions().await;
    assert_fails!(notifications.recv().await, NotificationError::Closed);
    Ok(())
}

#[tokio::test]
async fn statements_that_refuse_a_transaction_run_outside_one() -> Result<(), Error> {
    // An index that is built concurrently waits for every older snapshot in its database.
    let server = Server::start().await.unwrap();
    let options = parse(server.connection_string());
    let db = Database::builder(options);
    let db = db.max_connections(1).build().unwrap();
    let create = "create table orders (id int); create procedure place() language plpgsql as \
                  'begin insert into orders values (1); commit; insert into orders values (2); rollback; end'";
    db.batch_execute(create).await?;
    for sql in [
        "vacuum orders",
        "create index concurrently on orders (id)",
        "call place()",
    ] {
        db.execute(sql, &[]).await?;
        db.execute(sql, &[]).await?;
        db.batch_execute(sql).await?;
    }
    let row = db
        .query_one("select array_agg(id) from orders", &[])
        .await?;
    assert_eq!(row.get::<_, Vec<i32>>(0), [1, 1, 1]);
    Ok(())
}
