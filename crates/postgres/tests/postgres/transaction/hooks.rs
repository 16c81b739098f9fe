//! Work that waits for the commit.

use std::sync::{Arc, mpsc};

use task_postgres::{Error, TransactionOptions};

use crate::support::fixture::{Fixture, assert_fails};

#[tokio::test]
async fn hooks_run_in_order_after_the_commit_with_the_lease_back() -> Result<(), Error> {
    let f = Arc::new(Fixture::new().await);
    let (sender, seen) = mpsc::channel();
    let hook = |id| {
        let (f, sender) = (Arc::clone(&f), sender.clone());
        async move {
            let view = (f.db.in_transaction(), f.db.leases(), f.committed().await);
            f.insert(id).await.unwrap();
            sender.send(view).unwrap();
        }
    };
    let body = async {
        f.db.transaction(async { f.db.after_commit(hook(2)) })
            .await?;
        f.db.after_commit(async { panic!("in a hook") })?;
        f.db.after_commit(hook(3))?;
        f.insert(1).await
    };
    f.db.transaction(body).await?;
    let seen: Vec<_> = seen.try_iter().collect();
    assert_eq!(seen, [(false, 0, vec![1]), (false, 0, vec![1, 2])]);
    Ok(())
}

#[tokio::test]
async fn a_hook_follows_its_own_transaction_and_not_the_one_around_it() {
    let f = Arc::new(Fixture::with(|db| db.max_connections(2)).await);
    let insert_later = |id| {
        let hook_f = Arc::clone(&f);
        f.db.after_commit(async move { hook_f.insert(id).await.unwrap() })
    };
    let outcome = f.db.transaction(async {
        insert_later(1)?;
        let independent = TransactionOptions::new().independent();
        f.db.transaction_with(independent, async { insert_later(2) })
            .await?;
        f.db.set_rollback_only()
    });
    assert_fails!(outcome.await, Error::RollbackOnly(_));
    f.assert_idle_with_rows(&[2]).await;
}
