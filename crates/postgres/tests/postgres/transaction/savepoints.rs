//! Savepoints written by hand.

use std::sync::mpsc;

use task_postgres::{Doom, Error};
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::support::fixture::{Fixture, TEST_TIMEOUT, assert_fails};

/// Runs `steps` in one transaction: a number inserts that row with a hook, and the rest is SQL.
/// Asserts that exactly `kept` are committed, and that exactly their hooks run.
async fn assert_keeps(steps: &[&str], kept: &[i32]) {
    for as_script in [false, true] {
        let f = Fixture::new().await;
        let (sender, told) = mpsc::channel();
        let body = f.db.transaction(async {
            for step in steps {
                if let Ok(id) = step.parse() {
                    f.insert(id).await?;
                    let sender = sender.clone();
                    f.db.after_commit(async move { sender.send(id).unwrap() })?;
                } else {
                    let outcome = match as_script || step.contains(';') {
                        true => f.db.batch_execute(step).await,
                        false => f.db.execute(step, &[]).await.map(drop),
                    };
                    assert_eq!(
                        outcome.is_err(),
                        step.contains("fail"),
                        "{step}: {outcome:?}"
                    );
                }
            }
            Ok::<_, Error>(())
        });
        body.await.unwrap();
        f.assert_idle_with_rows(kept).await;
        assert_eq!(Vec::from_iter(told.try_iter()), kept, "{steps:?}");
    }
}

#[tokio::test]
async fn a_rollback_drops_the_hooks_of_the_work_that_it_undoes() {
    assert_keeps(&["1", "savepoint a", "2", "rollback to a", "3"], &[1, 3]).await;
    assert_keeps(
        &["savepoint a", "1", "select fail", "rollback to a", "2"],
        &[2],
    )
    .await;
    assert_keeps(
        &["savepoint a", "1", "rollback to a", "2", "rollback to a"],
        &[],
    )
    .await;
    assert_keeps(&["savepoint a", "1", "release a", "2"], &[1, 2]).await;
    assert_keeps(
        &["savepoint a", "1", "savepoint b", "2", "rollback to a"],
        &[],
    )
    .await;
}

#[tokio::test]
async fn names_are_matched_as_the_server_matches_them() {
    assert_keeps(
        &["savepoint a", "1", "savepoint A", "2", "rollback to a"],
        &[1],
    )
    .await;
    let quoted = [
        "savepoint a",
        "1",
        r#"savepoint "A""#,
        "2",
        "ROLLBACK WORK TO SAVEPOINT A",
    ];
    assert_keeps(&quoted, &[]).await;
    let released = [
        "savepoint a",
        "1",
        "savepoint a",
        "2",
        "release savepoint a",
        "rollback to a",
    ];
    assert_keeps(&released, &[]).await;
    assert_keeps(
        &["1", "savepoint savepoint", "2", "rollback to savepoint"],
        &[1],
    )
    .await;
    let long = "n".repeat(63);
    let (first, second) = (format!("savepoint {long}1"), format!("savepoint {long}2"));
    assert_keeps(
        &[&first, "1", &second, "2", &format!("rollback to {long}1")],
        &[1],
    )
    .await;
}

#[tokio::test]
async fn only_the_part_of_a_script_that_ran_counts() {
    let fails_first = [
        "savepoint a",
        "1",
        "savepoint b; select fail; rollback to a",
        "rollback to b",
    ];
    assert_keeps(&fails_first, &[1]).await;
    let fails_last = [
        "savepoint a",
        "1",
        ";; rollback to a; savepoint b; select fail",
        "rollback to b",
        "2",
    ];
    assert_keeps(&fails_last, &[2]).await;
}

#[tokio::test]
async fn a_joined_transaction_inside_a_savepoint_can_be_undone() -> Result<(), Error> {
    let f = Fixture::new().await;
    let body = async {
        tokio::try_join!(f.insert(1), f.insert(2))?;
        f.db.execute("savepoint a", &[]).await?;
        f.db.transaction(f.db.transaction(f.insert(3))).await?;
        f.db.transaction(f.db.execute("rollback to a", &[])).await
    };
    f.db.transaction(body).await?;
    f.assert_idle_with_rows(&[1, 2]).await;
    Ok(())
}

#[tokio::test]
async fn a_rollback_that_undoes_a_sibling_branch_dooms_the_transaction() {
    let f = Fixture::new().await;
    let undo = async {
        f.db.batch_execute("savepoint a").await?;
        f.insert(1).await?;
        f.db.batch_execute("rollback to a").await
    };
    let body = async { tokio::join!(biased; undo, f.insert(2)).1 };
    assert_fails!(f.db.transaction(body).await, Error::Doomed(_));
    f.assert_idle_with_rows(&[]).await;
}

#[tokio::test]
async fn so_does_one_in_a_joined_transaction_whose_sibling_only_works_while_it_waits() {
    let f = Fixture::new().await;
    let (saved, is_saved) = oneshot::channel();
    let (inserted, is_inserted) = oneshot::channel();
    let undo = f.db.transaction(async {
        f.db.batch_execute("savepoint a").await?;
        saved.send(()).unwrap();
        is_inserted.await.unwrap();
        let _ = f.db.batch_execute("rollback to a").await;
        Ok::<_, Error>(())
    });
    let sibling = async {
        is_saved.await.unwrap();
        f.insert(2).await?;
        inserted.send(()).unwrap();
        Ok(())
    };
    let body = async { tokio::try_join!(undo, sibling) };
    assert_fails!(f.db.transaction(body).await, Error::Doomed(_));
    f.assert_idle_with_rows(&[]).await;
}

#[tokio::test]
async fn so_does_one_whose_plain_sibling_strictly_takes_turns_with_it() {
    for (sibling_is_first, only_adds_a_hook) in
        [(false, false), (true, false), (false, true), (true, true)]
    {
        let f = Fixture::new().await;
        let (saved, is_saved) = oneshot::channel();
        let (worked, has_worked) = oneshot::channel();
        let undo = async {
            f.db.batch_execute("savepoint a").await?;
            saved.send(()).unwrap();
            has_worked.await.unwrap();
            f.db.batch_execute("rollback to a").await
        };
        let sibling = async {
            is_saved.await.unwrap();
            if only_adds_a_hook {
                f.db.after_commit(async {})?;
            } else {
                f.insert(2).await?;
            }
            worked.send(()).unwrap();
            Ok::<_, Error>(())
        };
        let body = async {
            if sibling_is_first {
                tokio::join!(biased; sibling, undo).0
            } else {
                tokio::join!(biased; undo, sibling).1
            }
        };
        assert_fails!(
            f.db.transaction(body).await,
            Error::Doomed(Doom::ConcurrentRollback(_))
        );
    }
}

#[tokio::test]
async fn a_sequence_may_wait_or_have_a_deadline_inside_its_savepoint() -> Result<(), Error> {
    let f = Fixture::new().await;
    let waits = async {
        f.db.batch_execute("savepoint a").await?;
        f.insert(1).await?;
        // Stands for a call to another service.
        f.observer.batch_execute("select 1").await?;
        f.insert(2).await?;
        tokio::task::yield_now().await;
        f.db.batch_execute("rollback to a").await?;
        f.insert(3).await
    };
    let has_deadline = async {
        f.db.batch_execute("savepoint b").await?;
        timeout(TEST_TIMEOUT, f.insert(4)).await.unwrap()?;
        f.db.batch_execute("rollback to b").await?;
        f.insert(5).await
    };
    let body = async {
        waits.await?;
        timeout(TEST_TIMEOUT, has_deadline).await.unwrap()
    };
    f.db.transaction(body).await?;
    f.assert_idle_with_rows(&[3, 5]).await;
    Ok(())
}
