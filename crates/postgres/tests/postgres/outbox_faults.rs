use std::time::Duration;

use task_postgres::{Database, Outbox};

use crate::fixture::{Fixture, PATIENCE};
use crate::outbox::{Courier, OFTEN, Post};
use crate::relay::Fault;

#[tokio::test]
async fn a_relay_reconnects_and_keeps_its_claim() {
    let post = Post::new().await;
    let mut courier = Courier::start(post.relay(2, 0).poll_interval(OFTEN)).await;
    post.send("held").await;
    let held = courier.next().await;
    post.fixture.kill_sessions().await;
    courier.until(|report| report.reconnects > 0).await;
    let later = post.send("later").await;
    assert_eq!(courier.next().await.succeed().id, later);
    held.succeed();
    assert_eq!(courier.relay.stop(PATIENCE).await.unwrap().delivered, 2);
    assert!(courier.calls.try_recv().is_err());
    assert_eq!(post.counts().await, (0, 0, 0));
}

#[tokio::test]
async fn what_a_vanished_relay_held_is_delivered_again_under_the_same_id() {
    let post = Post::new().await;
    let (id, mut first) = (post.send("a").await, Courier::start(post.relay(1, 0)).await);
    let _stuck = first.next().await;
    first.until(|report| report.claimed == 1).await;
    let mut second = Courier::start(post.relay(1, 0).max_attempts(1).poll_interval(OFTEN)).await;
    assert_eq!(
        first
            .relay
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
    let post = Post::new().await;
    let orphans = "insert into task_outbox (topic, payload, due_at, relay, interruptions) \
                   values ('culprit', '', null, 1, 9), ('bystander', '', null, 1, 0)";
    post.fixture.witness.batch_execute(orphans).await.unwrap();
    let mut courier = Courier::start(post.relay(1, 0)).await;
    assert_eq!(courier.next().await.succeed().topic, "bystander");
    let letter = post.outbox.dead_letters(0, 9).await.unwrap().remove(0);
    assert_eq!(
        (&*letter.message.topic, &*letter.error),
        ("culprit", "its relay vanished during the delivery")
    );
}

#[tokio::test]
async fn a_claim_whose_answer_is_lost_loses_no_message() {
    let (fixture, network) = Fixture::relayed(|db| db).await;
    let post = Post::on(fixture).await;
    let id = post.send("a").await;
    network.on("COMMIT", Fault::CutAfter);
    let mut courier = Courier::start(post.relay(1, 0).poll_interval(OFTEN)).await;
    // The relay never saw the first claim, so that one does not count.
    let message = courier.next().await.succeed();
    assert_eq!((message.id, message.attempt), (id, 1));
    courier
        .until(|report| report.delivered == 1 && report.reconnects > 0)
        .await;
}

#[tokio::test]
async fn a_late_commit_behind_a_long_drain_is_delivered() {
    let post = Post::new().await;
    let late = post.fixture.db.connect_options().connect().await.unwrap();
    late.batch_execute("begin; insert into task_outbox (topic, payload) values ('late', '')")
        .await
        .unwrap();
    let _ = [post.send("a").await, post.send("b").await];
    let mut courier = Courier::start(post.relay(1, 0)).await;
    let first = courier.next().await;
    late.batch_execute("commit").await.unwrap();
    first.succeed();
    let mut topics = [
        courier.next().await.succeed().topic,
        courier.next().await.succeed().topic,
    ];
    topics.sort();
    assert_eq!(topics, ["b", "late"]);
}

#[tokio::test]
async fn an_outbox_further_down_the_search_path_is_not_adopted() {
    let post = Post::new().await;
    let schema: String = post
        .fixture
        .witness
        .query_one("select current_schema()::text", &[])
        .await
        .unwrap()
        .get(0);
    post.fixture
        .witness
        .batch_execute(&format!("create schema {schema}_own"))
        .await
        .unwrap();
    let url = crate::fixture::server().await.connection_string();
    let options =
        crate::fixture::parse(format!("{url} options=-csearch_path={schema}_own,{schema}"));
    let db = Database::builder(options).build().unwrap();
    let neighbour = Outbox::open(&db).await.unwrap();
    db.transaction(neighbour.enqueue("a", "")).await.unwrap();
    assert_eq!(
        (
            post.counts().await,
            neighbour.counts().await.unwrap().pending
        ),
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

    let post = Post::new().await;
    post.send("a").await;
    let relay = post
        .relay(1, 0)
        .max_attempts(1)
        .start(async |_| Err(Unprintable))
        .await
        .unwrap();
    assert!(relay.until(|report| report.failed == 1).await.is_some());
    assert_eq!(post.counts().await, (0, 0, 1));
}
