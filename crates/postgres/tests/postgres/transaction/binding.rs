//! A transaction belongs to one task and one database.

use std::sync::Arc;
use std::thread;

use futures_util::future::try_join_all;
use futures_util::poll;
use task_postgres::{Database, Doom, Error, SqlState};
use tokio::runtime::Handle;

use crate::support::fixture::{ENDLESS, Fixture, assert_fails, options};

async fn xid(db: &Database) -> Result<String, Error> {
    let row = db.query_one("select pg_current_xact_id()::text", &[]);
    Ok(row.await?.try_get(0)?)
}

#[test]
fn building_and_asking_need_no_runtime() {
    let db = Database::builder("host=/nonexistent".parse().unwrap());
    let db = db.build().unwrap();
    assert!(!db.in_transaction());
    assert_fails!(db.set_rollback_only(), Error::NoTransaction);
    assert_fails!(db.after_commit(async {}), Error::NoTransaction);
    db.close();
}

#[tokio::test]
async fn the_server_agrees_with_the_flag_and_the_lease_count() -> anyhow::Result<()> {
    let f = Fixture::new().await;
    let body = async {
        f.insert(1).await?;
        assert!(f.db.in_transaction() && f.db.clone().in_transaction());
        assert_eq!(f.db.leases(), 1);
        assert_eq!(f.sessions("state = 'idle in transaction'").await, 1);
        assert_eq!(f.committed().await, [0; 0]);
        anyhow::Ok("value")
    };
    assert_eq!(f.db.transaction(body).await?, "value");
    assert!(!f.db.in_transaction());
    f.assert_idle_with_rows(&[1]).await;
    Ok(())
}

#[tokio::test]
async fn a_spawned_task_and_another_database_stay_outside() {
    let f = Arc::new(Fixture::with(|db| db.max_connections(2)).await);
    let other = Database::builder(options().await).build().unwrap();
    assert_ne!(other.application_name(), f.db.application_name());
    let body = async {
        assert!(!other.in_transaction());
        let nested = other.transaction(async {
            assert_ne!(xid(&other).await?, xid(&f.db).await?);
            f.insert(1).await
        });
        nested.await?;
        let f = Arc::clone(&f);
        let task = tokio::spawn(async move {
            assert!(!f.db.in_transaction());
            f.db.transaction(f.insert(2)).await
        });
        task.await.unwrap()?;
        Err::<(), _>(Error::Closed)
    };
    assert_fails!(f.db.transaction(body).await, Error::Closed);
    f.assert_idle_with_rows(&[2]).await;
}

#[tokio::test]
async fn branches_share_one_transaction() -> Result<(), Error> {
    let f = Fixture::new().await;
    let body = async {
        let large = f.db.query("select generate_series(1, 20000)", &[]);
        let joined = f.db.transaction(xid(&f.db));
        let inserts = try_join_all((1..=3).map(|id| f.insert(id)));
        let (rows, a, b, _) = tokio::try_join!(large, xid(&f.db), joined, inserts)?;
        assert_eq!((rows.len(), a), (20000, b));
        Ok::<_, Error>(())
    };
    f.db.transaction(body).await?;
    f.assert_idle_with_rows(&[1, 2, 3]).await;
    Ok(())
}

#[tokio::test]
async fn branches_that_each_begin_a_transaction_share_nothing() -> Result<(), Error> {
    let f = Fixture::with(|db| db.max_connections(2)).await;
    let (a, b) = tokio::try_join!(f.db.transaction(xid(&f.db)), f.db.transaction(xid(&f.db)))?;
    assert_ne!(a, b);
    Ok(())
}

#[tokio::test]
async fn a_branch_hit_by_its_siblings_failure_reports_that_failure() {
    let f = Fixture::new().await;
    f.insert(1).await.unwrap();
    let body = async {
        let mut failing = Box::pin(f.insert(1));
        assert!(poll!(&mut failing).is_pending());
        let (victim, _) = tokio::join!(biased; f.insert(2), failing);
        victim
    };
    let error = f.db.transaction(body).await.unwrap_err();
    assert_eq!(error.code(), Some(&SqlState::UNIQUE_VIOLATION));
    f.assert_idle_with_rows(&[1]).await;
}

#[tokio::test]
async fn work_that_escapes_from_the_body_neither_commits_nor_autocommits() {
    let f = Fixture::new().await;
    let mut escaped = None;
    let body = async {
        f.insert(1).await?;
        let late = f.db.transaction(async {
            tokio::task::yield_now().await;
            f.insert(2).await
        });
        assert!(poll!(escaped.insert(Box::pin(late))).is_pending());
        Ok(())
    };
    assert_fails!(
        f.db.transaction(body).await,
        Error::Doomed(Doom::Unfinished)
    );
    assert_fails!(escaped.unwrap().await, Error::TransactionEnded);
    f.assert_idle_with_rows(&[]).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_guard_fires_on_a_thread_with_no_runtime() {
    let f = Fixture::new().await;
    let runtime = Handle::current();
    thread::scope(|scope| {
        scope.spawn(|| {
            runtime.block_on(f.db.transaction(f.insert(1))).unwrap();
            let mut job = Box::pin(f.db.transaction(async {
                f.insert(2).await?;
                f.db.execute(ENDLESS, &[]).await
            }));
            runtime.block_on(crate::support::fixture::drop_when(
                f.until_sleeping(),
                &mut job,
            ));
            assert!(Handle::try_current().is_err());
            drop(job);
        });
    });
    f.assert_idle_with_rows(&[1]).await;
}

#[test]
fn a_database_outlives_the_runtime_of_its_connections() {
    let runtime = || tokio::runtime::Runtime::new().unwrap();
    let (first, second) = (runtime(), runtime());
    let f = second.block_on(Fixture::new());
    let mut job = Box::pin(f.db.transaction(async {
        f.insert(1).await?;
        std::future::pending::<Result<(), Error>>().await
    }));
    let has_written = f.until_sessions("backend_xid is not null", 1);
    first.block_on(crate::support::fixture::drop_when(has_written, &mut job));
    drop(first);
    drop(job);
    second.block_on(f.assert_idle_with_rows(&[]));
}
