//! What one borrower does to a connection never reaches the next.

use task_postgres::{Error, SqlState};

use crate::fixture::{Fixture, assert_fails};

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
    f.assert_at_rest(&[]).await;
}

#[tokio::test]
async fn a_script_may_hold_whole_transactions() {
    let f = Fixture::new().await;
    let script = "begin; insert into orders values (1); commit";
    f.db.batch_execute(script).await.unwrap();
    let error = f.db.batch_execute(script).await.unwrap_err();
    assert_eq!(error.code(), Some(&SqlState::UNIQUE_VIOLATION));
    f.assert_at_rest(&[1]).await;
}

#[tokio::test]
async fn session_state_ends_with_the_lease() -> Result<(), Error> {
    let f = Fixture::new().await;
    let snapshot = async || {
        let sql = "select concat_ws(' ', pg_backend_pid(), current_user, current_schema, \
            current_setting('lock_timeout'), to_regclass('scratch'), \
            (select count(*) from pg_listening_channels()), \
            (select count(*) from pg_cursors where is_holdable), \
            (select count(*) from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()))";
        f.db.query_one(sql, &[]).await.unwrap().get::<_, String>(0)
    };
    let clean = snapshot().await;
    for sql in [
        "set search_path = public",
        "set role pg_monitor",
        "select set_config('lock_timeout', '1s', false)",
        "create temp table scratch ()",
        "select pg_advisory_lock(31)",
        "declare rest cursor with hold for select 1",
        "listen news",
    ] {
        f.db.execute(sql, &[]).await?;
        assert_eq!(snapshot().await, clean, "{sql}");
        f.db.transaction(f.db.batch_execute(sql)).await?;
        assert_eq!(snapshot().await, clean, "{sql}");
    }
    Ok(())
}

#[tokio::test]
async fn removing_prepared_statements_by_hand_breaks_nobody_else() -> Result<(), Error> {
    let f = Fixture::new().await;
    f.insert(1).await?;
    f.db.batch_execute("discard all").await?;
    f.db.transaction(f.insert(2)).await
}

#[tokio::test]
async fn a_connection_left_in_copy_mode_is_closed() {
    let f = Fixture::new().await;
    let copy =
        f.db.transaction(f.db.batch_execute("copy orders from stdin"));
    assert_fails!(copy.await, Error::ConnectionLost(_));
    f.assert_at_rest(&[]).await;
}
