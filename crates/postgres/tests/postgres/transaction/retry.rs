//! Retries after a serialization failure or a deadlock.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicUsize};
use std::time::Duration;

use bounded_executor::{Executor, Executors, proxy};
use task_postgres::{Database, Error, Isolation, SqlState, TransactionOptions};
use tokio::sync::{Barrier, oneshot};

use crate::support::fixture::{Fixture, assert_fails, drop_when};
use crate::support::proxy::Fault;

const CONFLICT: &str = "do 'begin raise serialization_failure; end'";

fn serializable() -> TransactionOptions {
    TransactionOptions::new().isolation(Isolation::Serializable)
}

/// An error that keeps nothing of its cause.
#[derive(Debug)]
struct Opaque;

impl From<Error> for Opaque {
    fn from(_: Error) -> Self {
        Self
    }
}

#[tokio::test]
async fn a_conflict_is_retried_wherever_it_arose_and_whatever_became_of_it() {
    for place in 0..5 {
        let f = Fixture::new().await;
        let (attempts, hooks) = (AtomicI32::new(0), Arc::new(AtomicUsize::new(0)));
        let outcome = f.db.transaction_with_retry(serializable(), || async {
            let attempt = attempts.fetch_add(1, SeqCst);
            f.insert(attempt).await?;
            let hooks = Arc::clone(&hooks);
            f.db.after_commit(async move { _ = hooks.fetch_add(1, SeqCst) })?;
            let conflict = || f.db.batch_execute(if attempt < 2 { CONFLICT } else { "" });
            match place {
                0 => conflict().await?,
                1 => drop(conflict().await),
                2 => drop(f.db.nested(f.db.nested(conflict())).await),
                3 => drop(
                    f.db.nested(async { conflict().await.or(Ok::<_, Error>(())) })
                        .await,
                ),
                _ => {
                    f.db.transaction_with_retry(serializable(), conflict)
                        .await?
                }
            }
            Ok::<_, Opaque>(())
        });
        outcome.await.unwrap();
        assert_eq!((attempts.into_inner(), hooks.load(SeqCst)), (3, 1));
        f.assert_idle_with_rows(&[2]).await;
    }
}

#[tokio::test]
async fn retries_are_bounded_and_only_for_conflicts() {
    let f = Fixture::new().await;
    for (sql, code, expected) in [
        (CONFLICT, SqlState::T_R_SERIALIZATION_FAILURE, 3),
        ("select 1 / 0", SqlState::DIVISION_BY_ZERO, 1),
    ] {
        let mut attempts = 0;
        let outcome = f.db.transaction_with_retry(serializable().retries(2), || {
            attempts += 1;
            f.db.batch_execute(sql)
        });
        assert_eq!(outcome.await.unwrap_err().code(), Some(&code));
        assert_eq!(attempts, expected);
    }
}

#[tokio::test]
async fn a_conflict_at_commit_is_retried() -> Result<(), Error> {
    let f = Fixture::new().await;
    let refuse_first = "create function refuse() returns trigger language plpgsql \
         as 'begin raise serialization_failure; end'; \
         create constraint trigger refuse after insert on orders initially deferred \
         for each row when (new.id = 1) execute function refuse()";
    f.observer.batch_execute(refuse_first).await?;
    let mut attempts = 0;
    let outcome = f.db.transaction_with_retry(serializable(), || {
        attempts += 1;
        f.insert(attempts)
    });
    outcome.await?;
    f.assert_idle_with_rows(&[2]).await;
    Ok(())
}

#[tokio::test]
async fn the_loser_of_a_real_deadlock_in_a_nested_transaction_runs_again() -> Result<(), Error> {
    let f = Fixture::with(|db| db.max_connections(2)).await;
    let (attempts, both_hold_one) = (AtomicUsize::new(0), Barrier::new(2));
    let lock = async |id: i64| {
        f.db.execute("select pg_advisory_xact_lock($1)", &[&id])
            .await
    };
    let cross = async |first: i64, second: i64| {
        let outcome =
            f.db.transaction_with_retry(TransactionOptions::new(), || async {
                let attempt = attempts.fetch_add(1, SeqCst);
                lock(first).await?;
                if attempt < 2 {
                    both_hold_one.wait().await;
                }
                let _ = f.db.nested(lock(second)).await;
                f.insert(first as i32).await
            });
        outcome.await
    };
    tokio::try_join!(cross(4001, 4002), cross(4002, 4001))?;
    assert!(attempts.load(SeqCst) > 2);
    f.assert_idle_with_rows(&[4001, 4002]).await;
    Ok(())
}

#[tokio::test]
async fn an_unknown_outcome_is_never_retried() {
    let (f, proxy) = Fixture::proxied(|db| db).await;
    let mut attempts = 0;
    let outcome = f.db.transaction_with_retry(serializable(), || {
        attempts += 1;
        async {
            // A conflict that the body repairs must not count for a commit that may have happened.
            f.db.batch_execute("savepoint a").await?;
            assert!(f.db.batch_execute(CONFLICT).await.is_err());
            f.db.batch_execute("rollback to a").await?;
            proxy.on("COMMIT", Fault::CutAfter);
            f.insert(1).await
        }
    });
    assert_fails!(outcome.await, Error::CommitUnknown(_));
    assert_eq!(attempts, 1);
}

#[tokio::test]
async fn the_lease_is_back_during_the_back_off() {
    let f = Fixture::new().await;
    let (began, has_begun) = oneshot::channel();
    let mut began = Some(began);
    let forever = serializable()
        .retries(1)
        .backoff(Duration::MAX, Duration::MAX);
    let retried = f.db.transaction_with_retry(forever, || {
        began.take().unwrap().send(()).unwrap();
        f.db.batch_execute(CONFLICT)
    });
    let borrows_the_only_connection = async {
        has_begun.await.unwrap();
        f.insert(1).await.unwrap();
    };
    drop_when(borrows_the_only_connection, retried).await;
    f.assert_idle_with_rows(&[1]).await;
}

struct Numbering {
    db: Database,
    all_have_read: Barrier,
    attempts: AtomicUsize,
}

const WRITERS: usize = 4;

#[proxy]
impl Numbering {
    #[submit]
    async fn take_in_pool(&self, step: i32) -> anyhow::Result<i32> {
        self.take(&step).await
    }

    async fn take(&self, step: &i32) -> anyhow::Result<i32> {
        let take = self.db.transaction_with_retry(serializable(), || async {
            let sql = "select coalesce(max(id), 0) + $1 from orders";
            let id: i32 = self.db.query_one(sql, &[step]).await?.try_get(0)?;
            if self.attempts.fetch_add(1, SeqCst) < WRITERS {
                self.all_have_read.wait().await;
            }
            let insert = async {
                self.db
                    .execute("insert into orders values ($1)", &[&id])
                    .await
            };
            self.db.nested(insert).await?;
            Ok(id)
        });
        take.await
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn real_conflicts_are_retried_in_spawned_tasks_and_proxied_methods() -> anyhow::Result<()> {
    let f = Fixture::with(|db| db.max_connections(WRITERS)).await;
    let numbering = || Numbering {
        db: f.db.clone(),
        all_have_read: Barrier::new(WRITERS),
        attempts: AtomicUsize::new(0),
    };
    let (shared, mut tasks) = (Arc::new(numbering()), tokio::task::JoinSet::new());
    for _ in 0..WRITERS {
        let shared = Arc::clone(&shared);
        tasks.spawn(async move { shared.take(&1).await.unwrap() });
    }
    tasks.join_all().await;

    let executors = Executors::new([Executor::builder("orders").threads(WRITERS).build()?])?;
    let proxy = NumberingProxy::new(numbering(), &executors)?;
    let mut tasks = Vec::new();
    for _ in 0..WRITERS {
        tasks.push(proxy.take_in_pool(1).await?);
    }
    futures_util::future::try_join_all(tasks).await?;
    f.assert_idle_with_rows(&[1, 2, 3, 4, 5, 6, 7, 8]).await;
    Ok(())
}
