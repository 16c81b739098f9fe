//! A relay that cannot work says so, and never looks like an idle one.

use bounded_executor::Executor;
use task_postgres::{Database, Error, Outbox, RelayBuilder, RelayError, SqlState};
use tokio::time::timeout;

use crate::support::fixture::{TEST_TIMEOUT, assert_fails, parse, server};
use crate::support::outbox::{ManualRelay, OFTEN, OutboxFixture};

/// A relay whose role has just the rights that it needs. Returns the role's name too.
async fn unprivileged(f: &OutboxFixture) -> (RelayBuilder, String) {
    let schema: String = f.value("select current_schema::text").await;
    let role = format!("{schema}_relay");
    f.sql(&format!(
        "create role {role} login; grant usage on schema {schema} to {role}; \
         grant select on task_outbox_version to {role}; grant select, update, delete on task_outbox to {role}"
    ))
    .await;
    let options = parse(format!(
        "{} user={role}",
        server().await.connection_string()
    ));
    let db = Database::builder(options.search_path(&schema))
        .build()
        .unwrap();
    let executor = Executor::builder("relay").threads(1).build().unwrap();
    let relay = Outbox::open(&db).await.unwrap().relay(&executor);
    (relay.poll_interval(OFTEN), role)
}

async fn start(relay: &RelayBuilder) -> Result<(), Error> {
    relay
        .clone()
        .start(async |_| anyhow::Ok(()))
        .await
        .map(drop)
}

async fn until_healthy(relay: &ManualRelay) {
    let healthy = async {
        while relay.inner.health().is_err() {
            tokio::task::yield_now().await;
        }
    };
    timeout(TEST_TIMEOUT, healthy).await.unwrap();
}

#[tokio::test]
async fn a_role_that_could_not_deliver_does_not_start() {
    let f = OutboxFixture::new().await;
    let (builder, role) = unprivileged(&f).await;
    for missing in ["SELECT", "UPDATE", "DELETE"] {
        f.sql(&format!("revoke {missing} on task_outbox from {role}"))
            .await;
        assert_fails!(start(&builder).await, Error::Relay(RelayError::MissingRight { right, .. }) if right == missing);
        f.sql(&format!("grant {missing} on task_outbox to {role}"))
            .await;
    }
    start(&builder).await.unwrap();
    f.sql("alter table task_outbox enable row level security")
        .await;
    assert_fails!(
        start(&builder).await,
        Error::Relay(RelayError::RowsHidden(_))
    );
    f.sql(&format!("alter table task_outbox disable row level security; alter role {role} set default_transaction_read_only = on")).await;
    let error = start(&builder).await.unwrap_err();
    assert_eq!(error.code(), Some(&SqlState::READ_ONLY_SQL_TRANSACTION));
}

#[tokio::test]
async fn a_right_that_is_revoked_shows_until_it_is_granted_again() {
    let f = OutboxFixture::new().await;
    let (builder, role) = unprivileged(&f).await;
    let mut relay = ManualRelay::start(builder).await;
    f.send("a").await;
    let call = relay.next().await;
    assert!(relay.inner.health().is_ok());
    f.sql(&format!("revoke delete on task_outbox from {role}"))
        .await;
    call.succeed();
    let problem = relay.problem().await.to_string();
    assert!(
        problem.contains("permission denied") || problem.contains("GRANT DELETE"),
        "{problem}"
    );

    f.sql(&format!("grant delete on task_outbox to {role}"))
        .await;
    relay.until(|report| report.delivered == 1).await;
    until_healthy(&relay).await;
    assert_eq!(f.counts().await, (0, 0, 0));
}

#[tokio::test]
async fn a_table_that_is_gone_shows_and_its_successor_is_served() {
    let f = OutboxFixture::new().await;
    let mut relay = ManualRelay::start(f.relay(1, 0).poll_interval(OFTEN)).await;
    f.sql("drop table task_outbox, task_outbox_version").await;
    let problem = relay.problem().await.to_string();
    assert!(
        problem.contains("task_outbox\" does not exist"),
        "{problem}"
    );

    Outbox::open(&f.fixture.db).await.unwrap();
    let id = f.send("a").await;
    assert_eq!(relay.next().await.succeed().id, id);
    until_healthy(&relay).await;
}

#[tokio::test]
async fn an_executor_that_is_shut_down_shows() {
    let f = OutboxFixture::new().await;
    let executor = Executor::builder("mail").build().unwrap();
    let builder = f.outbox.relay(&executor).poll_interval(OFTEN);
    let relay = ManualRelay::start(builder.clone()).await;
    executor.shutdown();
    assert!(matches!(relay.problem().await, RelayError::ExecutorShutDown(name) if name == "mail"));
    assert_eq!(relay.inner.until(|_| false).await, None);
    assert!(relay.inner.probe().health().is_err());
    assert_fails!(
        start(&builder).await,
        Error::Relay(RelayError::ExecutorShutDown(_))
    );
}
