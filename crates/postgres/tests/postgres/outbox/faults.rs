//! Lost connections, vanished relays and other faults lose no message.

use std::time::Duration;

use task_postgres::{Database, Outbox};

use crate::support::fixture::{Fixture, TEST_TIMEOUT};
use crate::support::outbox::{ManualRelay, OFTEN, OutboxFixture};

#[tokio::test]
async fn a_relay_reconnects_and_keeps_its_claim() {
    let f = OutboxFixture::new().await;
    let mut relay = ManualRelay::start(f.relay(2, 0).poll_interval(OFTEN)).await;
    f.send("held").await;
    let held = relay.next().await;
    f.fixture.kill_sessions().await;
    relay.until(|report| report.reconnects > 0).await;
    let later = f.send("later").await;
    assert_eq!(relay.next().await.succeed().id, later);
    held.succeed();
    assert_eq!(relay.inner.stop(TEST_TIMEOUT).await.unwrap().delivered, 2);
    assert!(relay.deliveries.try_recv().is_err());
    assert_eq!(f.counts().await, (0, 0, 0));
}

#[tokio::test]
async fn what_a_vanished_relay_held_is_delivered_again_under_the_same_id() {
    let f = OutboxFixture::new().await;
    let (id, mut first) = (f.send("a").await, ManualRelay::start(f.relay(1, 0)).await);
    let _stuck = first.next().await;
    first.until(|report| report.claimed == 1).await;
    let mut second = ManualRelay::start(f.relay(1, 0).max_attempts(1).poll_interval(OFTEN)).await;
    assert_eq!(
        first
            .inner
            .stop(Duration::ZERO)
            .await
            .unwrap_err()
            .0
            .claimed,
        1
    );
    let message = second.next().await.succeed();
    assert_eq!((message.id, message.attempt), (id, 2));
}

#[tokio::test]
async fn a_message_that_keeps_killing_its_relay_becomes_a_dead_letter() {
    let f = OutboxFixture::new().await;
    let orphans = "insert into task_outbox (topic, payload, due_at, relay, interruptions) \
                   values ('culprit', '', null, 1, 9), ('bystander', '', null, 1, 0)";
    f.fixture.observer.batch_execute(orphans).await.unwrap();
    let mut relay = ManualRelay::start(f.relay(1, 0)).await;
    assert_eq!(relay.next().await.succeed().topic, "bystander");
    let letter = f.outbox.dead_letters(0, 9).await.unwrap().remove(0);
    assert_eq!(
        (&*letter.message.topic, &*letter.error),
        ("culprit", "its relay vanished during the delivery")
    );
}

#[tokio::test]
async fn a_claim_whose_answer_is_lost_loses_no_message() {
    let (fixture, proxy) = Fixture::proxied(|db| db).await;
    let f = OutboxFixture::on(fixture).await;
    let id = f.send("lost on its way").await;
    proxy.lose_answer("lost on its way");
    let mut relay = ManualRelay::start(f.relay(1, 0).poll_interval(OFTEN)).await;
    // The relay never saw the first claim, so that one does not count.
    let message = relay.next().await.succeed();
    assert_eq!((message.id, message.attempt), (id, 1));
    relay
        .until(|report| report.delivered == 1 && report.reconnects > 0)
        .await;
}

#[tokio::test]
async fn a_late_commit_behind_a_long_drain_is_delivered() {
    let f = OutboxFixture::new().await;
    let late = f.fixture.db.connect_options().connect().await.unwrap();
    late.batch_execute("begin; insert into task_outbox (topic, payload) values ('late', '')")
        .await
        .unwrap();
    let _ = [f.send("a").await, f.send("b").await];
    let mut relay = ManualRelay::start(f.relay(1, 0)).await;
    let first = relay.next().await;
    late.batch_execute("commit").await.unwrap();
    first.succeed();
    let mut topics = [
        relay.next().await.succeed().topic,
        relay.next().await.succeed().topic,
    ];
    topics.sort();
    assert_eq!(topics, ["b", "late"]);
}

#[tokio::test]
async fn an_outbox_further_down_the_search_path_is_not_adopted() {
    let f = OutboxFixture::new().await;
    let schema: String = f
        .fixture
        .observer
        .query_one("select current_schema()::text", &[])
        .await
        .unwrap()
        .get(0);
    f.fixture
        .observer
        .batch_execute(&format!("create schema {schema}_own"))
        .await
        .unwrap();
    let url = crate::support::fixture::server().await.connection_string();
    let options = crate::support::fixture::parse(format!(
        "{url} options=-csearch_path={schema}_own,{schema}"
    ));
    let db = Database::builder(options).build().unwrap();
    let neighbour = Outbox::open(&db).await.unwrap();
    db.transaction(neighbour.enqueue("a", "")).await.unwrap();
    assert_eq!(
        (f.counts().await, neighbour.counts().await.unwrap().pending),
        ((0, 0, 0), 1)
    );
}

#[tokio::test]
async fn an_error_that_cannot_be_shown_fails_its_message_and_not_the_relay() {
    #[derive(Debug)]
    struct Unprintable;
    impl std::error::Error for Unprintable {}
    impl std::fmt::Display for Unprintable {
        fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            Err(std::fmt::Error)
        }
    }

    let f = OutboxFixture::new().await;
    f.send("a").await;
    let relay = f
        .relay(1, 0)
        .max_attempts(1)
        .start(async |_| Err::<(), _>(Unprintable))
        .await
        .unwrap();
    assert!(relay.until(|report| report.failed == 1).await.is_some());
    assert_eq!(f.counts().await, (0, 0, 1));
}
