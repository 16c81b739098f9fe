//! Row streams.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use task_postgres::{Error, RowStream, SqlState};

use crate::support::fixture::{ENDLESS, Fixture, assert_fails};

/// Far more rows than a client could hold. The server makes them one at a time.
const HUGE: &str = "select generate_series(1, 2000000000), repeat('x', 10000)";

async fn next_id(rows: &mut RowStream) -> Result<i32, Error> {
    Ok(rows.next_row().await?.unwrap().try_get(0)?)
}

pub async fn other_work_runs_between_rows(f: &Fixture) -> Result<(), Error> {
    let body = async {
        let sql = "select generate_series(1, $1::int)";
        let mut rows = f.db.query_stream(sql, &[&200]).await?;
        while let Some(row) = rows.next_row().await? {
            let id = row.try_get(0)?;
            f.insert(id).await?;
            assert!(f.db.nested(f.insert(id)).await.is_err());
        }
        assert!(rows.next_row().await?.is_none());
        Ok::<_, Error>(())
    };
    f.db.transaction(body).await?;
    assert_eq!(f.committed().await, Vec::from_iter(1..=200));
    Ok(())
}

#[tokio::test]
async fn statements_and_nested_transactions_run_between_rows() -> anyhow::Result<()> {
    let f = Fixture::new().await;
    Ok(tokio::spawn(async move { other_work_runs_between_rows(&f).await }).await??)
}

#[tokio::test]
async fn every_row_comes_once_whatever_the_count() -> Result<(), Error> {
    let f = Fixture::new().await;
    for count in [0, 1, 15, 16, 17, 144, 10_000] {
        let ids = f.db.transaction(async {
            let sql = "select generate_series(1, $1::int); -- typed with an ending";
            let rows = f.db.query_stream(sql, &[&count]).await?;
            rows.map_ok(|row| row.get::<_, i32>(0)).try_collect().await
        });
        let ids: Vec<i32> = ids.await?;
        assert_eq!(ids, Vec::from_iter(1..=count));
    }
    Ok(())
}

#[tokio::test]
async fn an_unread_half_read_parked_or_leaked_stream_holds_nothing_up() -> Result<(), Error> {
    let f = Fixture::new().await;
    let body = async {
        let unread = f.db.query_stream(HUGE, &[]).await?;
        let mut half_read = f.db.query_stream(HUGE, &[]).await?;
        for id in 1..=500 {
            assert_eq!(next_id(&mut half_read).await?, id);
        }
        let mut parked = f.db.query_stream(HUGE, &[]).await?;
        assert!(futures_util::poll!(parked.next()).is_pending());
        f.insert(1).await?;
        f.db.nested(f.insert(2)).await?;
        assert_eq!(next_id(&mut parked).await?, 1);
        let mut leaked = f.db.query_stream(HUGE, &[]).await?;
        assert!(futures_util::poll!(leaked.next()).is_pending());
        std::mem::forget(leaked);
        Ok::<_, Error>(unread)
    };
    let mut outliving = f.db.transaction(body).await?;
    f.assert_idle_with_rows(&[1, 2]).await;
    let later = f.db.transaction(outliving.next_row());
    assert_fails!(later.await, Error::TransactionEnded);
    Ok(())
}

#[tokio::test]
async fn a_dropped_stream_frees_its_table_even_after_a_rollback() -> Result<(), Error> {
    let f = Fixture::new().await;
    let body = async {
        let undone = f.db.nested(async {
            let _rows = f.db.query_stream("table orders", &[]).await?;
            f.db.set_rollback_only()
        });
        assert_fails!(undone.await, Error::RollbackOnly(_));
        drop(f.db.query_stream("table orders", &[]).await?);
        f.db.batch_execute("truncate orders").await
    };
    f.db.transaction(body).await
}

#[tokio::test]
async fn a_stream_may_be_read_inside_or_outside_the_nested_transaction() -> Result<(), Error> {
    let f = Fixture::new().await;
    let body = async {
        let mut rows = f.db.nested(f.db.query_stream(HUGE, &[])).await?;
        assert!(futures_util::poll!(rows.next()).is_pending());
        for id in (1..100).step_by(2) {
            assert_eq!(f.db.nested(next_id(&mut rows)).await?, id);
            assert_eq!(next_id(&mut rows).await?, id + 1);
        }
        Ok(())
    };
    f.db.transaction(body).await
}

#[tokio::test]
async fn a_failure_half_way_ends_the_stream_and_dooms_the_transaction() {
    let f = Fixture::new().await;
    assert_fails!(f.db.query_stream(HUGE, &[]).await, Error::NoTransaction);
    let body = async {
        f.insert(1).await?;
        let sql = "select 1 / (100 - generate_series(1, 200))";
        let rows: Vec<_> = f.db.query_stream(sql, &[]).await?.collect().await;
        assert!(rows[0].is_ok() && rows.last().unwrap().is_err());
        Ok::<_, Error>(())
    };
    let error = assert_fails!(f.db.transaction(body).await, Error::Doomed(_));
    assert_eq!(error.code(), Some(&SqlState::DIVISION_BY_ZERO));
    f.assert_idle_with_rows(&[]).await;
}

#[tokio::test]
async fn the_timeout_applies_to_each_batch() {
    let f = Fixture::new().await;
    let body = async {
        let limit = Duration::from_secs(2);
        let declare = |sql| {
            f.db.with_statement_timeout(limit, f.db.query_stream(sql, &[]))
        };
        let (mut older, mut stalls) = (declare(HUGE).await?, declare(ENDLESS).await?);
        let stalled = f.db.nested(stalls.next_row()).await;
        assert_fails!(stalled, Error::TimedOut(_));
        // More than the timeout has passed since this stream was opened.
        next_id(&mut older).await
    };
    assert_eq!(f.db.transaction(body).await.unwrap(), 1);
    f.assert_idle_with_rows(&[]).await;
}
