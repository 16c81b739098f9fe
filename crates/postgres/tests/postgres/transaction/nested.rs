//! Nested transactions.

use std::future::pending;
use std::panic::AssertUnwindSafe;
use std::sync::mpsc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use task_postgres::{Doom, Error, SqlState};
use tokio::sync::oneshot;

use crate::support::fixture::{ENDLESS, Fixture, assert_fails, drop_at, drop_when};

/// Inserts a row, with a hook that reports it.
async fn insert(f: &Fixture, hooks: &mpsc::Sender<i32>, id: i32) -> Result<(), Error> {
    f.insert(id).await?;
    let hooks = hooks.clone();
    f.db.after_commit(async move { hooks.send(id).unwrap() })
}

fn refuse() -> Result<(), Error> {
    Err(Error::RowCount(0))
}

pub async fn every_kind_of_failure_is_contained(f: &Fixture) -> Result<(), Error> {
    let (hooks, told) = mpsc::channel();
    let body = async {
        insert(f, &hooks, 1).await?;
        for kind in 0..7 {
            let outcome = f.db.nested(async {
                insert(f, &hooks, 2).await?;
                f.db.nested(insert(f, &hooks, 3)).await?;
                match kind {
                    0 => return refuse(),
                    1 => return f.insert(1).await,
                    2 => drop(f.insert(1).await),
                    3 => drop(f.db.transaction(async { refuse() }).await),
                    4 => f.db.transaction(async { f.db.set_rollback_only() }).await?,
                    5 => drop(f.db.batch_execute("commit").await),
                    _ => drop(tokio::try_join!(biased; f.insert(4), async { refuse() })),
                }
                Ok(())
            });
            let error = outcome.await.unwrap_err();
            let is_duplicate = error.code() == Some(&SqlState::UNIQUE_VIOLATION);
            assert_eq!(is_duplicate, matches!(kind, 1 | 2), "{kind}: {error}");
        }
        f.db.nested(insert(f, &hooks, 5)).await?;
        insert(f, &hooks, 6).await
    };
    f.db.transaction(body).await?;
    assert_eq!(f.committed().await, [1, 5, 6]);
    assert_eq!(Vec::from_iter(told.try_iter()), [1, 5, 6]);
    Ok(())
}

#[tokio::test]
async fn a_failure_undoes_only_the_nested_work_and_hooks() -> Result<(), Error> {
    let f = Fixture::new().await;
    every_kind_of_failure_is_contained(&f).await?;
    f.assert_idle_with_rows(&[1, 5, 6]).await;
    Ok(())
}

#[tokio::test]
async fn with_no_transaction_it_begins_one_and_can_be_spawned() -> anyhow::Result<()> {
    let f = Fixture::new().await;
    let spawned = tokio::spawn(async move {
        let fails = f.db.nested(async { f.insert(1).await.and(refuse()) });
        assert_fails!(fails.await, Error::RowCount(0));
        f.db.nested(f.db.nested(f.insert(2))).await.unwrap();
        f.assert_idle_with_rows(&[2]).await;
    });
    Ok(spawned.await?)
}

#[tokio::test]
async fn a_panic_dooms_the_transaction_around_it_and_no_other() -> Result<(), Error> {
    let f = Fixture::new().await;
    let swallows_panic = || async {
        let panics = f.db.nested::<(), Error>(async {
            f.insert(1).await?;
            panic!("on purpose")
        });
        assert!(AssertUnwindSafe(panics).catch_unwind().await.is_err());
        Ok::<_, Error>(())
    };
    let outcome = f.db.transaction(swallows_panic()).await;
    assert_fails!(outcome, Error::Doomed(Doom::NestedAbandoned(_)));
    let body = async {
        let outcome = f.db.nested(swallows_panic()).await;
        assert_fails!(outcome, Error::Doomed(Doom::NestedAbandoned(_)));
        f.insert(2).await
    };
    f.db.transaction(body).await?;
    f.assert_idle_with_rows(&[2]).await;
    Ok(())
}

#[tokio::test]
async fn dropped_at_any_wait_it_never_commits_half() {
    for wait in 0.. {
        let f = Fixture::new().await;
        let both = async { f.insert(1).await.and(f.insert(2).await) };
        let body = async { Ok::<_, Error>(drop_at(wait, f.db.nested(both)).await) };
        match f.db.transaction(body).await {
            Ok(finished) => {
                finished.unwrap().unwrap();
                return f.assert_idle_with_rows(&[1, 2]).await;
            }
            Err(error) => assert!(matches!(error, Error::Doomed(_)), "{error}"),
        }
        f.assert_idle_with_rows(&[]).await;
    }
}

#[tokio::test]
async fn a_statement_that_is_dropped_or_times_out_is_cancelled_and_contained() -> Result<(), Error>
{
    let f = Fixture::new().await;
    let body = async {
        f.insert(1).await?;
        let drops = f.db.nested(async {
            f.insert(2).await?;
            drop_when(f.until_sleeping(), f.db.execute(ENDLESS, &[])).await;
            Ok::<_, Error>(())
        });
        assert_fails!(drops.await, Error::Doomed(Doom::StatementDropped(_)));
        let limit = Duration::from_millis(20);
        let slow =
            f.db.with_statement_timeout(limit, f.db.execute(ENDLESS, &[]));
        assert_fails!(f.db.nested(slow).await, Error::TimedOut(_));
        f.insert(3).await
    };
    f.db.transaction(body).await?;
    f.assert_idle_with_rows(&[1, 3]).await;
    Ok(())
}

#[tokio::test]
async fn a_statement_that_outlives_it_dooms_the_whole_transaction() {
    let f = Fixture::new().await;
    let body = async {
        let mut parked = Box::pin(f.insert(1));
        let inner = f.db.nested(async {
            assert!(futures_util::poll!(&mut parked).is_pending());
            Ok::<_, Error>(())
        });
        let outcome = f.db.nested(inner).await;
        assert_fails!(outcome, Error::Doomed(Doom::Unfinished));
        Ok::<_, Error>(())
    };
    assert_fails!(f.db.transaction(body).await, Error::Doomed(_));
    f.assert_idle_with_rows(&[]).await;
}

#[tokio::test]
async fn branches_take_turns_and_never_undo_each_other() -> Result<(), Error> {
    let f = Fixture::new().await;
    let (hooks, told) = mpsc::channel();
    let branch = async |id: i32| match id % 3 {
        0 => insert(&f, &hooks, id).await,
        1 => f.db.nested(insert(&f, &hooks, id)).await,
        _ => {
            let fails =
                f.db.nested(async { insert(&f, &hooks, id).await.and(f.insert(id).await) });
            assert_fails!(fails.await, Error::Statement(_));
            Ok(())
        }
    };
    let body = async { join_all((0..90).map(&branch)).await.into_iter().collect() };
    f.db.transaction::<(), Error>(body).await?;
    let kept = Vec::from_iter((0..90).filter(|id| id % 3 < 2));
    f.assert_idle_with_rows(&kept).await;
    let mut told = Vec::from_iter(told.try_iter());
    told.sort_unstable();
    assert_eq!(told, kept);
    Ok(())
}

#[tokio::test]
async fn waiting_for_a_sibling_that_waits_for_its_turn_is_an_error() -> Result<(), Error> {
    let f = Fixture::new().await;
    let (gave_up, has_given_up) = oneshot::channel();
    let waits = f.db.nested(async {
        has_given_up.await.unwrap();
        f.insert(1).await
    });
    let sibling = async {
        let limit = Duration::from_millis(20);
        let outcome = f.db.with_statement_timeout(limit, f.insert(2)).await;
        assert_fails!(outcome, Error::TurnTimedOut(_));
        gave_up.send(()).unwrap();
    };
    let body = async { tokio::join!(biased; waits, sibling).0 };
    f.db.transaction(body).await?;
    f.assert_idle_with_rows(&[1]).await;
    Ok(())
}

#[tokio::test]
async fn hand_written_savepoints_stay_on_their_own_side() -> Result<(), Error> {
    let f = Fixture::new().await;
    let (hooks, told) = mpsc::channel();
    let body = async {
        f.db.batch_execute("savepoint outside").await?;
        f.db.nested(insert(&f, &hooks, 1)).await?;
        f.db.batch_execute("rollback to outside").await?;
        f.db.nested(async {
            insert(&f, &hooks, 2).await?;
            for sql in [
                "rollback to outside",
                "release outside",
                "savepoint outside; release outside; release outside",
                "release task_postgres_nested_1",
                "savepoint task_postgres_nested_1",
            ] {
                assert_fails!(f.db.batch_execute(sql).await, Error::Unsupported(_));
            }
            f.db.batch_execute("savepoint inside").await?;
            insert(&f, &hooks, 3).await?;
            assert_fails!(f.insert(3).await, Error::Statement(_));
            f.db.batch_execute("rollback to inside").await
        })
        .await
    };
    f.db.transaction(body).await?;
    f.assert_idle_with_rows(&[2]).await;
    assert_eq!(Vec::from_iter(told.try_iter()), [2]);
    Ok(())
}

#[tokio::test]
async fn every_savepoint_is_released() -> Result<(), Error> {
    let f = Fixture::new().await;
    let body = async {
        for id in 0..50 {
            f.db.nested(f.insert(id)).await?;
            assert!(f.db.nested(f.insert(id)).await.is_err());
        }
        f.db.batch_execute("release task_postgres_nested_1").await
    };
    let error = f.db.transaction(body).await.unwrap_err();
    assert_eq!(error.code(), Some(&SqlState::S_E_INVALID_SPECIFICATION));
    Ok(())
}

#[tokio::test]
async fn a_search_path_that_is_rolled_back_leaves_no_stale_statement() -> Result<(), Error> {
    let (f, other) = (Fixture::new().await, Fixture::new().await);
    let alter = "alter table orders alter id type text";
    other.observer.batch_execute(alter).await?;
    let enter = format!("set local search_path = {}", other.schema().await);
    let find = "select from orders where id = $1";
    let body = async {
        f.insert(1).await?;
        let elsewhere = f.db.nested(async {
            f.db.batch_execute(&enter).await?;
            f.db.execute(find, &[&"1"]).await?;
            refuse()
        });
        assert_fails!(elsewhere.await, Error::RowCount(0));
        f.db.execute(find, &[&1]).await
    };
    assert_eq!(f.db.transaction(body).await?, 1);
    Ok(())
}

#[tokio::test]
async fn one_that_outlives_its_transaction_commits_nothing() {
    let f = Fixture::new().await;
    let (inserted, is_inserted) = oneshot::channel();
    let mut parked = Box::pin(f.db.nested(async {
        f.insert(1).await?;
        inserted.send(()).unwrap();
        pending::<Result<(), Error>>().await
    }));
    let body = async {
        drop_when(is_inserted.map(drop), &mut parked).await;
        Ok::<_, Error>(())
    };
    assert_fails!(
        f.db.transaction(body).await,
        Error::Doomed(Doom::Unfinished)
    );
    f.assert_idle_with_rows(&[]).await;
}
