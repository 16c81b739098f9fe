//! Timeouts for one transaction or statement.

use std::future::pending;
use std::time::Duration;

use task_postgres::{Error, TransactionOptions};

use crate::support::fixture::{ENDLESS, Fixture, TEST_TIMEOUT, assert_fails};

const SHORT: Duration = Duration::from_millis(200);

fn within(limit: Duration) -> TransactionOptions {
    TransactionOptions::new().timeout(limit)
}

#[tokio::test]
async fn a_transaction_past_its_timeout_is_cancelled_and_frees_its_locks() -> Result<(), Error> {
    let f = Fixture::with(|db| db.statement_timeout(Duration::MAX)).await;
    for waits_for_server in [true, false] {
        let body = f.db.transaction_with(within(SHORT), async {
            f.db.batch_execute("lock orders").await?;
            f.insert(1).await?;
            match waits_for_server {
                true => f.db.batch_execute(ENDLESS).await,
                false => pending().await,
            }
        });
        assert_fails!(body.await, Error::TransactionTimedOut(SHORT));
        f.assert_idle_with_rows(&[]).await;
    }
    Ok(())
}

#[tokio::test]
async fn a_joined_transaction_has_its_own_timeout_which_nested_contains() -> Result<(), Error> {
    let f = Fixture::new().await;
    let slow = || {
        f.db.transaction_with(within(SHORT), f.db.batch_execute(ENDLESS))
    };
    let swallows = async {
        assert_fails!(slow().await, Error::TransactionTimedOut(SHORT));
        Ok::<_, Error>(())
    };
    assert_fails!(f.db.transaction(swallows).await, Error::Doomed(_));
    let contains = async {
        assert_fails!(f.db.nested(slow()).await, Error::TransactionTimedOut(SHORT));
        f.insert(1).await
    };
    f.db.transaction(contains).await?;
    f.assert_idle_with_rows(&[1]).await;
    Ok(())
}

#[tokio::test]
async fn a_statement_past_its_own_timeout_is_cancelled() {
    let f = Fixture::with(|db| db.statement_timeout(Duration::MAX)).await;
    let slow = || {
        f.db.with_statement_timeout(SHORT, f.db.batch_execute(ENDLESS))
    };
    assert_fails!(f.db.transaction(slow()).await, Error::TimedOut(SHORT));
    f.assert_idle_with_rows(&[]).await;
    let timed = f.db.transaction_with(within(TEST_TIMEOUT), slow());
    assert_fails!(timed.await, Error::TimedOut(SHORT));
    assert_fails!(slow().await, Error::CommitUnknown(cause) if matches!(**cause, Error::TimedOut(SHORT)));
    f.assert_idle_with_rows(&[]).await;
}

#[tokio::test]
async fn a_timeout_may_be_longer_than_the_pools() -> Result<(), Error> {
    let f = Fixture::with(|db| {
        db.max_connections(5)
            .statement_timeout(Duration::from_secs(3))
    })
    .await;
    let (db, sql) = (&f.db, "select pg_sleep(3.2)");
    let (statement, script) = (|| db.execute(sql, &[]), || db.batch_execute(sql));
    let after_another = async { f.insert(1).await.and(script().await) };
    let (longer, plain) = tokio::join!(
        async {
            tokio::try_join!(
                db.with_statement_timeout(TEST_TIMEOUT, statement()),
                db.with_statement_timeout(TEST_TIMEOUT, script()),
                db.transaction(db.with_statement_timeout(TEST_TIMEOUT, after_another)),
                db.transaction_with(within(TEST_TIMEOUT), statement()),
            )
        },
        db.transaction(db.execute(ENDLESS, &[])),
    );
    assert_fails!(plain, Error::TimedOut(_));
    longer.map(drop)
}

#[tokio::test]
async fn a_timeout_of_zero_is_refused() {
    let f = Fixture::new().await;
    let statement = f.db.with_statement_timeout(Duration::ZERO, f.insert(1));
    assert_fails!(statement.await, Error::ZeroTimeout);
    let transaction = f.db.transaction_with(within(Duration::ZERO), f.insert(1));
    assert_fails!(transaction.await, Error::ZeroTimeout);
    f.assert_idle_with_rows(&[]).await;
}
