//! `Ok` means committed, and an unknown outcome says so.

use std::time::Duration;

use task_postgres::{Doom, Error, Isolation, SqlState, TransactionOptions};

use crate::support::fixture::{Fixture, assert_fails};
use crate::support::proxy::Fault;

#[tokio::test]
async fn an_error_rolls_back_and_keeps_the_connection() {
    let f = Fixture::new().await;
    let backend = f.backend().await;
    let outcome = f.db.transaction::<(), anyhow::Error>(async {
        f.insert(1).await?;
        anyhow::bail!("out of stock")
    });
    assert_eq!(outcome.await.unwrap_err().to_string(), "out of stock");
    assert_eq!(f.backend().await, backend);
    f.assert_idle_with_rows(&[]).await;
}

#[tokio::test]
async fn a_swallowed_error_is_not_reported_as_a_commit() {
    let f = Fixture::new().await;
    let outcome = f.db.transaction(async {
        f.insert(1).await?;
        f.insert(1).await.unwrap_err();
        Ok(())
    });
    let error = assert_fails!(outcome.await, Error::Doomed(Doom::StatementFailed { .. }));
    assert_eq!(error.code(), Some(&SqlState::UNIQUE_VIOLATION));
    assert!(error.to_string().contains("duplicate key"), "{error}");
    f.assert_idle_with_rows(&[]).await;
}

#[tokio::test]
async fn rollback_only_has_its_own_error() {
    let f = Fixture::new().await;
    let outcome = f.db.transaction(async {
        f.db.set_rollback_only()?;
        f.insert(1).await
    });
    assert_fails!(outcome.await, Error::RollbackOnly(at) if at.file() == file!());
    f.assert_idle_with_rows(&[]).await;
}

#[tokio::test]
async fn sql_that_would_end_the_transaction_is_never_sent() {
    let f = Fixture::new().await;
    for sql in [
        "commit",
        "rollback",
        "commit and chain",
        "select 1; end; begin",
        "select E'a'\n'\\''; commit",
        "select E'a' -- it's\n -- continued\n '\\''; commit",
        "create view v as select begin atomic from (select 1 as begin) t; end",
    ] {
        let outcome = f.db.transaction(async {
            f.insert(1).await?;
            assert_fails!(f.db.batch_execute(sql).await, Error::TransactionControl);
            f.insert(2).await
        });
        assert_fails!(outcome.await, Error::Doomed(_));
        f.assert_idle_with_rows(&[]).await;
    }
}

#[tokio::test]
async fn backslashes_are_read_as_the_session_reads_them() {
    let f = Fixture::new().await;
    let outcome = f.db.transaction(async {
        f.insert(1).await?;
        f.db.batch_execute(r"select '\', '; commit'").await.unwrap();
        let old_quoting = "select set_config('standard_conforming_strings', 'off', true)";
        f.db.execute(old_quoting, &[]).await?;
        f.db.batch_execute(r"select '\'; commit'").await.unwrap();
        f.db.batch_execute(r"select '\''; commit").await
    });
    assert_fails!(outcome.await, Error::TransactionControl);
    f.assert_idle_with_rows(&[]).await;
}

#[tokio::test]
async fn a_commit_that_the_server_refuses_is_a_plain_failure() {
    let f = Fixture::with(|db| db.max_connections(2)).await;
    let serializable = TransactionOptions::new().isolation(Isolation::Serializable);
    let read_then_write = async |id| {
        f.db.query("select * from orders", &[]).await?;
        f.insert(id).await
    };
    let outcome = f.db.transaction_with(serializable, async {
        read_then_write(1).await?;
        let rival =
            f.db.transaction_with(serializable.independent(), read_then_write(2));
        rival.await.unwrap();
        Ok(())
    });
    let error = assert_fails!(outcome.await, Error::Statement(_));
    assert_eq!(error.code(), Some(&SqlState::T_R_SERIALIZATION_FAILURE));
    f.assert_idle_with_rows(&[2]).await;
}

#[tokio::test]
async fn a_cut_during_commit_is_unknown_whichever_way_it_went() {
    for (fault, rows) in [(Fault::CutBefore, &[][..]), (Fault::CutAfter, &[1])] {
        let (f, proxy) = Fixture::proxied(|db| db).await;
        proxy.on("COMMIT", fault);
        let (sender, hook_ran) = tokio::sync::oneshot::channel();
        let outcome = f.db.transaction(async {
            f.db.after_commit(async { sender.send(()).unwrap() })?;
            f.insert(1).await
        });
        assert_fails!(outcome.await, Error::CommitUnknown(_));
        assert!(hook_ran.await.is_err());
        f.assert_idle_with_rows(rows).await;
    }
}

#[tokio::test]
async fn a_cut_during_an_autocommit_statement_is_unknown_and_not_retried() {
    let (f, proxy) = Fixture::proxied(|db| db).await;
    proxy.on("insert", Fault::CutAfter);
    let outcome = f.db.batch_execute("insert into orders values (1)").await;
    assert_fails!(outcome, Error::CommitUnknown(_));
    f.assert_idle_with_rows(&[1]).await;
}

#[tokio::test]
async fn a_frozen_peer_meets_the_clients_deadline() {
    let freeze_at = async |trigger| {
        let (f, proxy) = Fixture::proxied(|db| db.statement_timeout(Duration::from_secs(3))).await;
        proxy.on(trigger, Fault::Freeze);
        let outcome = f.db.transaction(f.insert(1)).await;
        assert_eq!(f.db.leases(), 0);
        f.db.transaction(f.insert(2)).await.unwrap();
        assert_eq!(f.committed().await, [2]);
        outcome
    };
    let (statement, commit) = tokio::join!(freeze_at("insert"), freeze_at("COMMIT"));
    assert_fails!(statement, Error::TimedOut(_));
    assert_fails!(commit, Error::CommitUnknown(why) if matches!(**why, Error::TimedOut(_)));
}

/// A foreign server or a function can raise the code that otherwise only follows an earlier error.
#[tokio::test]
async fn a_swallowed_error_with_the_code_of_an_aborted_transaction_is_no_commit() {
    let f = Fixture::new().await;
    let body = f.db.transaction(async {
        f.insert(1).await?;
        let raise = "do 'begin raise in_failed_sql_transaction; end'";
        f.db.execute(raise, &[]).await.unwrap_err();
        Ok::<_, Error>(())
    });
    body.await.unwrap_err();
    f.assert_idle_with_rows(&[]).await;
}
