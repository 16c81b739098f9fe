//! `COPY` from and to the client.

use futures_util::TryStreamExt;
use task_postgres::tokio_postgres::types::Type;
use task_postgres::{Doom, Error, SqlState};

use crate::support::fixture::{Fixture, assert_fails, drop_at, drop_when};

const COPY_IN: &str = "copy orders from stdin";
const COPY_ROWS: &str = "copy orders from stdin (format binary)";
const HUGE: &str = "copy (select generate_series(1, 2000000000)) to stdout";

async fn load(f: &Fixture, sql: &str, data: &str) -> Result<u64, Error> {
    let mut copy = f.db.copy_in(sql).await?;
    copy.write(data).await?;
    copy.finish().await
}

pub async fn both_directions_share_the_transaction(f: &Fixture) -> Result<(), Error> {
    let lines = |ids: std::ops::Range<i32>| String::from_iter(ids.map(|id| format!("{id}\n")));
    let body = async {
        f.insert(0).await?;
        assert_eq!(load(f, COPY_IN, &lines(1..30_000)).await?, 29_999);
        let bad_data = f.db.nested(load(f, COPY_IN, "-1\nnonsense\n")).await;
        let code = SqlState::INVALID_TEXT_REPRESENTATION;
        assert_eq!(bad_data.unwrap_err().code(), Some(&code));
        let mut rows = f.db.copy_in_rows(COPY_ROWS, &[Type::INT4]).await?;
        for id in 30_000..32_000 {
            rows.write(&[&id]).await?;
        }
        assert_eq!(rows.finish().await?, 2000);
        let out = f.db.copy_out("copy (table orders order by id) to stdout");
        let chunks: Vec<_> = out.await?.try_collect().await?;
        assert_eq!(chunks.concat(), lines(0..32_000).as_bytes());
        assert!(f.committed().await.is_empty());
        f.insert(32_000).await
    };
    f.db.transaction(body).await?;
    assert_eq!(f.committed().await, Vec::from_iter(0..=32_000));
    Ok(())
}

#[tokio::test]
async fn data_goes_in_and_out_in_the_transaction() -> anyhow::Result<()> {
    let f = Fixture::new().await;
    Ok(tokio::spawn(async move { both_directions_share_the_transaction(&f).await }).await??)
}

#[tokio::test]
async fn a_finished_copy_leaves_the_connection_reusable() -> Result<(), Error> {
    let f = Fixture::new().await;
    let backend = f.backend().await;
    f.db.transaction(load(&f, COPY_IN, "1")).await?;
    assert_eq!(f.backend().await, backend);
    Ok(())
}

#[tokio::test]
async fn misuse_is_refused_by_name_and_harms_nothing() -> Result<(), Error> {
    let f = Fixture::new().await;
    assert_fails!(f.db.copy_in(COPY_IN).await, Error::NoTransaction);
    let body = async {
        for sql in [HUGE, "commit", "select 1", "copy orders from stdin; commit"] {
            assert_fails!(f.db.copy_in(sql).await, Error::Unsupported(_));
        }
        assert_fails!(f.db.copy_out(COPY_IN).await, Error::Unsupported(_));
        let mut copy = f.db.copy_in(COPY_IN).await?;
        assert_fails!(f.insert(2).await, Error::CopyInProgress);
        assert_fails!(f.db.nested(f.insert(2)).await, Error::CopyInProgress);
        assert_fails!(f.db.copy_out(HUGE).await, Error::CopyInProgress);
        copy.write("1\n").await?;
        copy.finish().await
    };
    f.db.transaction(body).await?;
    f.assert_idle_with_rows(&[1]).await;
    Ok(())
}

#[tokio::test]
async fn an_unfinished_copy_never_commits_half_and_holds_nothing_up() -> Result<(), Error> {
    let f = Fixture::new().await;
    let data = String::from_iter((1..5000).map(|id| format!("{id}\n")));
    let half_in = async || {
        let mut copy = f.db.copy_in(COPY_IN).await?;
        copy.write(&data).await.map(|()| copy)
    };
    let half_out = async || {
        let mut copy = f.db.copy_out(HUGE).await?;
        copy.next_chunk().await.map(|_| copy)
    };
    let dropped = f.db.transaction(async { half_in().await.map(drop) });
    assert_fails!(dropped.await, Error::Doomed(Doom::CopyUnfinished(_)));
    let dropped = f.db.transaction(async { half_out().await.map(drop) });
    assert_fails!(dropped.await, Error::Doomed(Doom::CopyUnfinished(_)));
    let leaked =
        f.db.transaction(async { half_out().await.map(std::mem::forget) });
    assert_fails!(leaked.await, Error::Doomed(Doom::Unfinished));
    let mut outliving = None;
    let body =
        f.db.transaction(async { half_in().await.map(|copy| outliving = Some(copy)) });
    assert_fails!(body.await, Error::Doomed(Doom::Unfinished));
    assert_fails!(outliving.unwrap().finish().await, Error::TransactionEnded);
    f.assert_idle_with_rows(&[]).await;

    let contained = async {
        assert!(
            f.db.nested(async { half_in().await.map(drop) })
                .await
                .is_err()
        );
        assert!(
            f.db.nested(async { half_out().await.map(drop) })
                .await
                .is_err()
        );
        f.insert(0).await
    };
    f.db.transaction(contained).await?;
    f.assert_idle_with_rows(&[0]).await;
    Ok(())
}

#[tokio::test]
async fn after_a_bad_row_or_a_dropped_write_it_cannot_be_finished() {
    let f = Fixture::new().await;
    for kind in 0..3 {
        let body = async {
            if kind == 0 {
                let mut copy = f.db.copy_in(COPY_IN).await?;
                assert!(
                    drop_at(0, copy.write("1\n".repeat(1 << 20)))
                        .await
                        .is_none()
                );
                assert_fails!(copy.finish().await, Error::Unsupported(_));
                return Ok(());
            }
            let mut rows = f.db.copy_in_rows(COPY_ROWS, &[Type::INT4]).await?;
            rows.write(&[&1]).await?;
            match kind {
                1 => assert_fails!(rows.write(&[&2, &3]).await, Error::ValueCount { .. }),
                _ => assert_fails!(rows.write(&[&"text"]).await, Error::Statement(_)),
            };
            assert_fails!(rows.finish().await, Error::Unsupported(_));
            Ok::<_, Error>(())
        };
        assert_fails!(f.db.transaction(body).await, Error::Doomed(_));
        f.assert_idle_with_rows(&[]).await;
    }
}

/// The server then answers the driver once too often, which must not pass for a commit.
#[tokio::test]
async fn a_copy_that_the_server_refuses_at_once_never_gives_a_false_result() -> Result<(), Error> {
    let f = Fixture::new().await;
    f.observer
        .batch_execute("create view one as select 1")
        .await?;
    for sql in ["copy missing from stdin", "copy one from stdin"].repeat(10) {
        let outcome = f.db.transaction(async {
            f.insert(1).await?;
            let error = f.db.nested(load(&f, sql, "1\n")).await.unwrap_err();
            assert!(error.as_db_error().is_some(), "{sql}: {error}");
            Ok::<_, Error>(())
        });
        let kept: &[i32] = if outcome.await.is_ok() { &[1] } else { &[] };
        f.assert_idle_with_rows(kept).await;
        f.observer.batch_execute("delete from orders").await?;
    }
    Ok(())
}

#[tokio::test]
async fn a_copy_that_waits_is_cancelled_with_its_transaction() {
    let f = Fixture::new().await;
    let body = async {
        let out = f.db.copy_out("copy (select pg_sleep(3600)) to stdout");
        out.await?.next_chunk().await
    };
    drop_when(f.until_sleeping(), f.db.transaction(body)).await;
    f.assert_idle_with_rows(&[]).await;
}
