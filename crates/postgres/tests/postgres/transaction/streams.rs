//! Row streams.

use std::pin::pin;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use task_postgres::{Doom, Error, RowStream, SqlState, TransactionOptions};
use tokio::time::timeout;

use crate::support::fixture::{ENDLESS, Fixture, TEST_TIMEOUT, assert_fails, drop_when};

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

#[tokio::test]
async fn a_nested_transaction_that_fails_cancels_the_batch_it_gave_up_on() -> Result<(), Error> {
    let f = Fixture::with(|db| db.statement_timeout(TEST_TIMEOUT * 10)).await;
    let body = async {
        f.insert(1).await?;
        let mut rows = f.db.query_stream(ENDLESS, &[]).await?;
        let gives_up = f.db.nested::<(), Error>(async {
            f.insert(2).await?;
            drop_when(f.until_sleeping(), rows.next_row()).await;
            Err(Error::RowCount(0))
        });
        assert_fails!(gives_up.await, Error::RowCount(0));
        // The batch is lost, so the stream must neither go on nor seem complete.
        let next = rows.next_row().await;
        assert_fails!(next, Error::Doomed(Doom::StatementDropped(_)));

        let mut rows = f.db.query_stream(ENDLESS, &[]).await?;
        let limited = TransactionOptions::new().timeout(Duration::from_millis(20));
        let swallows = f.db.nested(async {
            let outcome = f.db.transaction_with(limited, rows.next_row()).await;
            assert_fails!(outcome, Error::TransactionTimedOut(_));
            Ok::<_, Error>(())
        });
        assert_fails!(swallows.await, Error::Doomed(Doom::JoinedFailed(_)));
        f.insert(3).await
    };
    let ended = timeout(TEST_TIMEOUT, f.db.transaction(body)).await;
    ended.expect("the batch was not cancelled")?;
    f.assert_idle_with_rows(&[1, 3]).await;
    Ok(())
}

/// The batch is read by another task, which races with the branch that finds the transaction aborted.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_conflict_in_a_batch_is_retried_though_another_branch_fails_first() -> Result<(), Error> {
    let f = Fixture::new().await;
    let create = "create function conflict() returns int language plpgsql \
                  as 'begin raise serialization_failure; end'";
    f.observer.batch_execute(create).await?;
    let options = TransactionOptions::new().retries(300);
    let mut attempts = 0;
    let outcome =
        f.db.transaction_with_retry(options.backoff(Duration::ZERO, Duration::ZERO), || {
            attempts += 1;
            async {
                let mut rows = f.db.query_stream("select conflict()", &[]).await?;
                drop(futures_util::poll!(rows.next()));
                loop {
                    f.db.batch_execute("select").await?;
                }
            }
        });
    let outcome: Result<(), Error> = outcome.await;
    let error = outcome.unwrap_err();
    assert_eq!(error.code(), Some(&SqlState::T_R_SERIALIZATION_FAILURE));
    assert_eq!(attempts, 301);
    Ok(())
}

#[tokio::test]
async fn a_batch_that_finds_the_transaction_aborted_reports_the_cause() {
    let f = Fixture::new().await;
    let body = async {
        let mut rows = f.db.query_stream("select 1", &[]).await?;
        let mut fails = pin!(f.db.batch_execute("select 1 / 0"));
        assert!(futures_util::poll!(&mut fails).is_pending());
        assert!(futures_util::poll!(rows.next()).is_pending());
        // The failed statement is not polled again until the batch has been refused.
        f.until_sessions(
            "state = 'idle in transaction (aborted)' and query like 'FETCH%'",
            1,
        )
        .await;
        tokio::try_join!(biased; rows.next_row(), fails)
    };
    let error = f.db.transaction(body).await.unwrap_err();
    assert_eq!(error.code(), Some(&SqlState::DIVISION_BY_ZERO));
}

#[tokio::test]
async fn rows_may_go_to_concurrent_nested_transactions() -> Result<(), Error> {
    let f = &Fixture::new().await;
    let each = async |id: i32| {
        let twice_if_odd = f.db.nested(async {
            f.insert(id).await?;
            f.insert(if id % 2 == 0 { -id } else { id }).await
        });
        assert_eq!(twice_if_odd.await.is_ok(), id % 2 == 0);
        Ok::<_, Error>(())
    };
    let body = async {
        let rows =
            f.db.query_stream("select generate_series(1, 150)", &[])
                .await?;
        rows.try_for_each_concurrent(8, |row| each(row.get(0)))
            .await
    };
    f.db.transaction(body).await?;
    let kept = (-150..=150).filter(|id| id % 2 == 0 && *id != 0);
    f.assert_idle_with_rows(&Vec::from_iter(kept)).await;
    Ok(())
}
