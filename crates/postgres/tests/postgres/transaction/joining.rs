//! A transaction inside another.

use std::future::pending;
use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use task_postgres::{Doom, Error, Isolation, SqlState, TransactionOptions};

use crate::support::fixture::{Fixture, assert_fails, drop_at};

#[tokio::test]
async fn the_outer_rollback_undoes_joined_work_but_not_independent_work() {
    let f = Fixture::with(|db| db.max_connections(2)).await;
    let outcome = f.db.transaction(async {
        f.db.transaction(f.insert(1)).await?;
        let independent = TransactionOptions::new().independent();
        let apart = f.db.transaction_with(independent, async {
            assert_eq!(f.db.leases(), 2);
            assert!(f.db.query("select * from orders", &[]).await?.is_empty());
            f.insert(2).await
        });
        apart.await?;
        f.insert(3).await?;
        f.db.set_rollback_only()
    });
    assert_fails!(outcome.await, Error::RollbackOnly(_));
    f.assert_idle_with_rows(&[2]).await;
}

#[tokio::test]
async fn a_joined_error_panic_or_drop_dooms_the_outer_commit() {
    let f = Fixture::new().await;
    let doomed_by = async |inner: &dyn Fn() -> _| {
        let outcome = f.db.transaction(async {
            f.insert(1).await?;
            let joined = AssertUnwindSafe(f.db.transaction::<(), Error>(inner()));
            drop_at(0, joined.catch_unwind()).await;
            Ok::<_, Error>(())
        });
        let outcome = outcome.await;
        f.assert_idle_with_rows(&[]).await;
        outcome
    };
    let failed = doomed_by(&|| async { Err(Error::Closed) }.boxed()).await;
    let error = assert_fails!(failed, Error::Doomed(Doom::JoinedFailed(_)));
    assert!(
        error
            .to_string()
            .contains(&format!("joined it at {}", file!()))
    );
    let panicked = doomed_by(&|| async { panic!("in a joined body") }.boxed()).await;
    assert_fails!(panicked, Error::Doomed(Doom::JoinedAbandoned(_)));
    let dropped = doomed_by(&|| pending().boxed()).await;
    assert_fails!(dropped, Error::Doomed(Doom::JoinedAbandoned(_)));
}

#[tokio::test]
async fn an_independent_failure_dooms_nothing() -> Result<(), Error> {
    let f = Fixture::with(|db| db.max_connections(2)).await;
    let body = async {
        let options = TransactionOptions::new().independent().read_only();
        let error =
            f.db.transaction_with(options, f.insert(1))
                .await
                .unwrap_err();
        assert_eq!(error.code(), Some(&SqlState::READ_ONLY_SQL_TRANSACTION));
        f.insert(2).await
    };
    f.db.transaction(body).await?;
    f.assert_idle_with_rows(&[2]).await;
    Ok(())
}

#[tokio::test]
async fn joining_takes_weaker_options_and_refuses_stricter_ones() -> Result<(), Error> {
    let f = Fixture::new().await;
    let at = |level| TransactionOptions::new().isolation(level);
    let body = async {
        let outcome =
            f.db.transaction_with(at(Isolation::Serializable), f.insert(1));
        assert_fails!(outcome.await, Error::StricterThanOuter { .. });
        let level = f.db.query_one("show transaction_isolation", &[]);
        f.db.transaction_with(at(Isolation::ReadCommitted), level)
            .await
    };
    let row =
        f.db.transaction_with(at(Isolation::RepeatableRead), body)
            .await?;
    assert_eq!(row.get::<_, &str>(0), "repeatable read");
    f.assert_idle_with_rows(&[]).await;
    Ok(())
}

#[tokio::test]
async fn a_read_only_transaction_joins_a_writing_one_and_sees_its_rows() -> Result<(), Error> {
    let f = Fixture::new().await;
    let body = async {
        f.insert(1).await?;
        let read_only = TransactionOptions::new().read_only();
        let rows =
            f.db.transaction_with(read_only, f.db.query("table orders", &[]));
        assert_eq!(rows.await?.len(), 1);
        f.insert(2).await
    };
    f.db.transaction(body).await?;
    f.assert_idle_with_rows(&[1, 2]).await;
    Ok(())
}
