//! An error's code, cause and message.

use task_postgres::tokio_postgres::error::DbError;
use task_postgres::{Error, SqlState};

use crate::support::fixture::{Fixture, assert_fails};
use crate::support::proxy::Fault;

const CONFLICT: &str = "do 'begin raise serialization_failure; end'";

#[tokio::test]
async fn a_code_survives_joined_transactions_whose_failure_is_swallowed() {
    let f = Fixture::new().await;
    let outcome = f.db.transaction(async {
        let joined = f.db.transaction::<_, anyhow::Error>(async {
            Ok(f.db.transaction(f.db.execute(CONFLICT, &[])).await?)
        });
        joined.await.unwrap_err();
        Ok(())
    });
    let error = assert_fails!(outcome.await, Error::Doomed(_));
    assert_eq!(error.code(), Some(&SqlState::T_R_SERIALIZATION_FAILURE));
    assert!(error.to_string().contains(file!()), "{error}");
}

#[tokio::test]
async fn a_code_that_a_savepoint_repaired_is_not_blamed_for_a_later_failure() {
    let f = Fixture::new().await;
    let outcome = f.db.transaction(async {
        f.db.execute("savepoint a", &[]).await?;
        f.db.execute("select 1 / 0", &[]).await.unwrap_err();
        f.db.execute("rollback to a", &[]).await?;
        let joined = f.db.transaction(async { Err::<(), _>(Error::Closed) });
        joined.await.unwrap_err();
        Ok(())
    });
    assert_eq!(assert_fails!(outcome.await, Error::Doomed(_)).code(), None);
}

#[tokio::test]
async fn a_session_that_the_server_ends_has_its_code() {
    let f = Fixture::new().await;
    let quit = "select pg_terminate_backend(pg_backend_pid()), pg_sleep(3600)";
    let outcome = f.db.transaction(f.db.execute(quit, &[])).await;
    let error = assert_fails!(outcome, Error::ConnectionLost(_));
    assert_eq!(error.code(), Some(&SqlState::ADMIN_SHUTDOWN));
}

#[tokio::test]
async fn the_servers_report_is_in_the_text_and_in_the_chain() {
    let f = Fixture::new().await;
    let error = f.db.execute("table nowhere", &[]).await.unwrap_err();
    let message = r#"relation "nowhere" does not exist"#;
    assert_eq!(error.to_string(), format!("{message} (SQLSTATE 42P01)"));
    let error = anyhow::Error::from(error);
    let report = error
        .chain()
        .find_map(|cause| cause.downcast_ref::<DbError>());
    assert_eq!(report.unwrap().code(), &SqlState::UNDEFINED_TABLE);
}

#[tokio::test]
async fn an_unknown_outcome_has_its_reason_as_its_source() {
    let (f, proxy) = Fixture::proxied(|db| db).await;
    proxy.on("COMMIT", Fault::CutBefore);
    let outcome = f.db.transaction(f.insert(1)).await;
    let error = anyhow::Error::from(assert_fails!(outcome, Error::CommitUnknown(_)));
    let reason = error.chain().nth(1).unwrap().to_string();
    assert!(reason.starts_with("the connection was lost"), "{reason}");
    assert!(error.to_string().ends_with(&reason), "{error}");
}

#[tokio::test]
async fn copy_through_the_client_is_refused_by_name_and_harms_nothing() -> Result<(), Error> {
    let f = Fixture::new().await;
    let backend = f.backend().await;
    let refuse = async || {
        for sql in [
            "copy orders from stdin",
            "COPY (table orders) TO STDOUT (format csv)",
        ] {
            let prepared = f.db.execute(sql, &[]).await.map(drop);
            for outcome in [prepared, f.db.batch_execute(sql).await] {
                let error = outcome.unwrap_err().to_string();
                assert!(error.starts_with("COPY"), "{error}");
            }
        }
    };
    refuse().await;
    let body = f.db.transaction(async {
        refuse().await;
        f.insert(1).await
    });
    body.await?;
    assert_eq!(f.backend().await, backend);
    f.assert_idle_with_rows(&[1]).await;
    Ok(())
}
