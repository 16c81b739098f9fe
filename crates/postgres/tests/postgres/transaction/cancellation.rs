//! Futures that are dropped, and bodies that panic.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use task_postgres::{Doom, Error, Isolation, TransactionOptions};
use tokio::task::JoinSet;

use crate::support::fixture::{ENDLESS, Fixture, assert_fails, drop_at, drop_when};

/// Writes `id` and `-id` at a non-default isolation level, so that the next borrower can tell if
/// the transaction leaked.
async fn write_pair(f: &Fixture, id: i32) -> Result<(), Error> {
    let options = TransactionOptions::new().isolation(Isolation::RepeatableRead);
    let body = async {
        let sql =
            "insert into orders select $1::int where pg_current_xact_id_if_assigned() is null";
        assert_eq!(f.db.execute(sql, &[&id]).await?, 1, "dirty borrow");
        f.insert(-id).await
    };
    f.db.transaction_with(options, body).await
}

async fn assert_clean_borrow(f: &Fixture) {
    let row = f.db.query_one("show transaction_isolation", &[]).await;
    assert_eq!(row.unwrap().get::<_, &str>(0), "read committed");
}

async fn committed_pairs(f: &Fixture) -> Vec<i32> {
    f.until_sessions("state <> 'idle'", 0).await;
    let rows = f.committed().await;
    let mirrored: Vec<_> = rows.iter().rev().map(|id| -id).collect();
    assert_eq!(rows, mirrored, "half of a transaction was committed");
    rows
}

#[tokio::test]
async fn dropped_at_every_await_from_begin_to_commit() {
    for is_connected in [true, false] {
        let mut waits = 0;
        loop {
            let f = Fixture::new().await;
            if is_connected {
                assert_clean_borrow(&f).await;
            }
            let outcome = drop_at(waits, write_pair(&f, 1)).await;
            assert_eq!(f.db.leases(), 0);
            assert_clean_borrow(&f).await;
            let rows = committed_pairs(&f).await;
            if let Some(outcome) = outcome {
                outcome.unwrap();
                assert_eq!(rows, [-1, 1]);
                break;
            }
            waits += 1;
        }
        // BEGIN, two statements that are each prepared and run, and COMMIT.
        assert!(waits >= 6, "only {waits} awaits were tried");
    }
}

#[tokio::test]
async fn ten_thousand_random_cancellations_leave_nothing_dirty() {
    const TASKS: i32 = 20;
    const EACH: i32 = 500;
    let f = Arc::new(Fixture::with(|db| db.max_connections(4)).await);
    let mut tasks = JoinSet::new();
    for task in 1..=TASKS {
        let f = Arc::clone(&f);
        tasks.spawn(async move {
            let mut random = fastrand::Rng::with_seed(task as u64);
            let (mut id, mut cancelled, mut confirmed) = (task * 1_000_000, 0, Vec::new());
            while cancelled < EACH {
                id += 1;
                // Skewed towards early drops, as each late one costs the server a new process.
                let wait = if random.u8(..4) == 0 {
                    random.usize(..12)
                } else {
                    0
                };
                match drop_at(wait, write_pair(&f, id)).await {
                    Some(outcome) => confirmed.push(outcome.map(|()| id).unwrap()),
                    None => cancelled += 1,
                }
                if wait > 0 {
                    assert_clean_borrow(&f).await;
                }
                assert!(f.db.leases() <= 4);
            }
            confirmed
        });
    }
    let confirmed = tasks.join_all().await.concat();
    assert_eq!(f.db.leases(), 0);
    let rows = committed_pairs(&f).await;
    assert!(!confirmed.is_empty());
    assert!(confirmed.iter().all(|id| rows.binary_search(id).is_ok()));
}

#[tokio::test]
async fn a_drop_stops_the_running_statement_and_frees_its_locks() {
    let f = Fixture::new().await;
    let transaction = f.db.transaction(async {
        f.insert(1).await?;
        f.db.execute(ENDLESS, &[]).await
    });
    drop_when(f.until_sleeping(), transaction).await;
    assert_eq!(f.db.leases(), 0);
    // This waits for the lock on the same key, and would be the victim of a late cancel.
    f.insert(1).await.unwrap();

    drop_when(f.until_sleeping(), f.db.execute(ENDLESS, &[])).await;
    f.assert_idle_with_rows(&[1]).await;
}

#[tokio::test]
async fn a_dropped_statement_dooms_its_transaction() {
    let f = Fixture::new().await;
    let body = async {
        f.insert(1).await?;
        assert!(drop_at(0, f.insert(2)).await.is_none());
        assert_fails!(f.insert(3).await, Error::Doomed(_));
        Ok(())
    };
    let outcome = f.db.transaction(body).await;
    assert_fails!(outcome, Error::Doomed(Doom::StatementDropped(_)));
    f.assert_idle_with_rows(&[]).await;
}

#[tokio::test]
async fn a_large_unread_result_does_not_hang_the_end() {
    let f = Fixture::new().await;
    let mut unread = None;
    let body = async {
        let rows = f.db.query("select generate_series(1, 100000000)", &[]);
        let rows = unread.insert(Box::pin(rows));
        drop_when(f.until_sessions("wait_event = 'ClientWrite'", 1), rows).await;
        Ok(())
    };
    assert_fails!(
        f.db.transaction(body).await,
        Error::Doomed(Doom::Unfinished)
    );
    f.assert_idle_with_rows(&[]).await;
    assert_fails!(unread.unwrap().await, Error::TransactionEnded);
}

#[tokio::test]
async fn a_panic_rolls_back() {
    let f = Fixture::new().await;
    let transaction = f.db.transaction::<(), Error>(async {
        f.insert(1).await?;
        panic!("in the body");
    });
    let payload = AssertUnwindSafe(transaction).catch_unwind().await;
    assert_eq!(payload.unwrap_err().downcast_ref(), Some(&"in the body"));
    f.assert_idle_with_rows(&[]).await;
}
