//! Every wait for a connection ends.

use std::thread;
use std::time::Duration;

use futures_util::poll;
use task_postgres::{BuildError, Database, Error, TransactionOptions};

use crate::support::fixture::{Fixture, assert_fails, options};

#[tokio::test]
async fn the_error_says_who_holds_the_connections() {
    let wait = Duration::from_millis(20);
    let f = Fixture::with(|db| db.lease_timeout(wait)).await;
    let independent = TransactionOptions::new().independent();
    let needs_a_second = f.db.transaction_with(independent, f.insert(1));
    let (line, outcome) = (line!(), f.db.transaction(needs_a_second));
    let error = assert_fails!(outcome.await, Error::Starved { holders, .. } if holders.len() == 1 && holders[0].age >= wait);
    let text = error.to_string();
    assert!(
        text.contains(&format!("held by {}:{line}:", file!())),
        "{text}"
    );
    assert!(text.contains(thread::current().name().unwrap()), "{text}");
    assert!(f.db.holders().is_empty());
    f.assert_idle_with_rows(&[]).await;
}

#[tokio::test]
async fn closing_fails_waiters_and_lets_a_transaction_finish() -> Result<(), Error> {
    let f = Fixture::new().await;
    let body = async {
        let independent = TransactionOptions::new().independent();
        let mut waiter = Box::pin(f.db.transaction_with(independent, f.insert(1)));
        assert!(poll!(&mut waiter).is_pending());
        f.db.close();
        assert_fails!(waiter.await, Error::Closed);
        f.insert(2).await
    };
    f.db.transaction(body).await?;
    assert_fails!(f.insert(3).await, Error::Closed);
    f.until_sessions("true", 0).await;
    assert_eq!(f.committed().await, [2]);
    Ok(())
}

#[tokio::test]
async fn settings_are_checked_and_may_be_unlimited() {
    let builder = Database::builder(options().await.application_name("shop"));
    for count in [0, usize::MAX] {
        let outcome = builder.clone().max_connections(count).build();
        assert_fails!(outcome, BuildError::MaxConnections(_));
    }
    let outcome = builder.clone().statement_timeout(Duration::ZERO).build();
    assert_fails!(outcome, BuildError::ZeroTimeout("statement_timeout"));

    let unlimited = builder
        .lease_timeout(Duration::MAX)
        .statement_timeout(Duration::MAX);
    let db = unlimited.build().unwrap();
    let row = db.query_one("show application_name", &[]).await.unwrap();
    assert_eq!((row.get(0), db.application_name()), ("shop", "shop"));
}
