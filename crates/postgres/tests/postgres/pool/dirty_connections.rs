//! A transaction that one borrower leaves open never reaches the next.

use task_postgres::{Error, SqlState};

use crate::support::fixture::{Fixture, assert_fails};

#[tokio::test]
async fn a_begin_typed_by_hand_is_an_error() {
    let f = Fixture::new().await;
    assert_fails!(f.db.execute("BEGIN", &[]).await, Error::TransactionControl);
    for script in [
        "begin",
        "begin; insert into orders values (1)",
        "begin; commit and chain",
    ] {
        assert_fails!(f.db.batch_execute(script).await, Error::TransactionControl);
        assert_eq!(f.sessions("state <> 'idle'").await, 0);
    }
    f.assert_idle_with_rows(&[]).await;
}

#[tokio::test]
async fn a_script_may_hold_whole_transactions() {
    let f = Fixture::new().await;
    let script = "begin; insert into orders values (1); commit";
    f.db.batch_execute(script).await.unwrap();
    let error = f.db.batch_execute(script).await.unwrap_err();
    assert_eq!(error.code(), Some(&SqlState::UNIQUE_VIOLATION));
    f.assert_idle_with_rows(&[1]).await;
}
