//! A relay that cannot work says so, and never looks like an idle one.

use bounded_executor::Executor;
use task_postgres::{Database, Error, Outbox, RelayBuilder, RelayError, SqlState};
use tokio::time::timeout;

use crate::fixture::{PATIENCE, assert_fails, parse, server};
use crate::outbox::{Courier, OFTEN, Post};

/// A relay whose role has just the rights that it needs. Returns the role's name too.
async fn unprivileged(post: &Post) -> (RelayBuilder, String) {
    let schema: String = post.value("select current_schema::text").await;
    let role = format!("{schema}_relay");
    post.sql(&format!(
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

async fn until_healthy(courier: &Courier) {
    let healthy = async {
        while courier.relay.health().is_err() {
            tokio::task::yield_now().await;
        }
    };
    timeout(PATIENCE, healthy).await.unwrap();
}

#[tokio::test]
async fn a_role_that_could_not_deliver_does_not_start() {
    let post = Post::new().await;
    let (relay, role) = unprivileged(&post).await;
    for missing in ["SELECT", "UPDATE", "DELETE"] {
        post.sql(&format!("revoke {missing} on task_outbox from {role}"))
            .await;
        assert_fails!(start(&relay).await, Error::Relay(RelayError::MissingRight { right, .. }) if right == missing);
        post.sql(&format!("grant {missing} on task_outbox to {role}"))
            .await;
    }
    start(&relay).await.unwrap();
    post.sql("alter table task_outbox enable row level security")
        .await;
    assert_fails!(start(&relay).await, Error::Relay(RelayError::RowsHidden(_)));
    post.sql(&format!("alter table task_outbox disable row level security; alter role {role} set default_transaction_read_only = on")).await;
    let error = start(&relay).await.unwrap_err();
    assert_eq!(error.code(), Some(&SqlState::READ_ONLY_SQL_TRANSACTION));
}

#[tokio::test]
async fn a_right_that_is_revoked_shows_until_it_is_granted_again() {
    let post = Post::new().await;
    let (relay, role) = unprivileged(&post).await;
    let mut courier = Courier::start(relay).await;
    post.send("a").await;
    let call = courier.next().await;
    assert!(courier.relay.health().is_ok());
    post.sql(&format!("revoke delete on task_outbox from {role}"))
        .await;
    call.succeed();
    let problem = courier.problem().await.to_string();
    assert!(
        problem.contains("permission denied") || problem.contains("GRANT DELETE"),
        "{problem}"
    );

    post.sql(&format!("grant delete on task_outbox to {role}"))
        .await;
    courier.until(|report| report.delivered == 1).await;
    until_healthy(&courier).await;
    assert_eq!(post.counts().await, (0, 0, 0));
}

#[tokio::test]
async fn a_table_that_is_gone_shows_and_its_successor_is_served() {
    let post = Post::new().await;
    let mut courier = Courier::start(post.relay(1, 0).poll_interval(OFTEN)).await;
    post.sql("drop table task_outbox, task_outbox_version")
        .await;
    let problem = courier.problem().await.to_string();
    assert!(
        problem.contains("task_outbox\" does not exist"),
        "{problem}"
    );

    Outbox::open(&post.fixture.db).await.unwrap();
    let id = post.send("a").await;
    assert_eq!(courier.next().await.succeed().id, id);
    until_healthy(&courier).await;
}

#[tokio::test]
async fn an_executor_that_is_shut_down_shows() {
    let post = Post::new().await;
    let executor = Executor::builder("mail").build().unwrap();
    let relay = post.outbox.relay(&executor).poll_interval(OFTEN);
    let courier = Courier::start(relay.clone()).await;
    executor.shutdown();
    assert!(
        matches!(courier.problem().await, RelayError::ExecutorShutDown(name) if name == "mail")
    );
    assert_eq!(courier.relay.until(|_| false).await, None);
    assert!(courier.relay.health().is_err());
    assert_fails!(
        start(&relay).await,
        Error::Relay(RelayError::ExecutorShutDown(_))
    );
}
