//! A relay with a topic filter.

use std::time::Duration;

use task_postgres::{Error, RelayError};

use crate::fixture::{PATIENCE, assert_fails};
use crate::outbox::{Courier, NEVER, Post};

#[tokio::test]
async fn a_relay_claims_only_its_topics_oldest_first() {
    let post = Post::new().await;
    let odd = "{\"a\",b}'";
    let mut ids = Vec::new();
    for topic in ["mail", "other", odd, "mail", "Mail", odd] {
        ids.push(post.send(topic).await);
    }
    let mut courier = Courier::start(post.relay(1, 0).topics([odd, "mail", "mail"])).await;
    for position in [0, 2, 3, 5] {
        assert_eq!(courier.next().await.succeed().id, ids[position]);
    }
    courier.until(|report| report.delivered == 4).await;
    let untouched = "select count(*) from task_outbox where attempts = 0 and due_at is not null";
    assert_eq!(post.value::<i64>(untouched).await, 2);
}

#[tokio::test]
async fn a_filtered_relay_wakes_for_its_own_retry() {
    let post = Post::new().await;
    let relay = post.relay(1, 0).topics(["a", "b"]);
    let mut courier = Courier::start(relay.backoff(Duration::from_millis(50), NEVER)).await;
    post.send("b").await;
    courier.next().await.fail("not yet");
    assert_eq!(courier.next().await.succeed().attempt, 2);
}

#[tokio::test]
async fn the_backlog_of_other_topics_is_never_read() {
    let post = Post::new().await;
    post.sql("insert into task_outbox (topic, payload) select 'other', '' from generate_series(1, 20000); analyze task_outbox").await;
    let id = post.send("mine").await;
    let mut courier = Courier::start(post.relay(1, 9).topics(["mine", "absent"])).await;
    assert_eq!(courier.next().await.succeed().id, id);
    courier.relay.stop(PATIENCE).await.unwrap();

    // A session publishes its statistics as it ends, at the latest.
    let table = "from pg_stat_user_tables where relid = 'task_outbox'::regclass";
    post.fixture.db.close();
    post.fixture.until_sessions("true", 0).await;
    post.until_true(&format!("select n_tup_del = 1 {table}"))
        .await;
    let entries = "select sum(idx_tup_read)::bigint from pg_stat_user_indexes where relid = 'task_outbox'::regclass";
    let read = post.value::<i64>(entries).await
        + post
            .value::<i64>(&format!("select seq_tup_read {table}"))
            .await;
    assert!(read < 100, "{read}");
}

#[tokio::test]
async fn a_filter_that_can_match_nothing_is_refused() {
    let post = Post::new().await;
    let start = |topics: Vec<&str>| {
        post.relay(1, 0)
            .topics(topics)
            .start(async |_| anyhow::Ok(()))
    };
    assert_fails!(start(vec![]).await, Error::Relay(RelayError::NoTopics));
    assert_fails!(start(vec!["nul\0"]).await, Error::Statement(_));
}
