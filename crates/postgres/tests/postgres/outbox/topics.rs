//! A relay with a topic filter.

use std::time::Duration;

use task_postgres::{Error, RelayError};

use crate::support::fixture::{TEST_TIMEOUT, assert_fails};
use crate::support::outbox::{ManualRelay, NEVER, OutboxFixture};

#[tokio::test]
async fn a_relay_claims_only_its_topics_oldest_first() {
    let f = OutboxFixture::new().await;
    let odd = "{\"a\",b}'";
    let mut ids = Vec::new();
    for topic in ["mail", "other", odd, "mail", "Mail", odd] {
        ids.push(f.send(topic).await);
    }
    let mut relay = ManualRelay::start(f.relay(1, 0).topics([odd, "mail", "mail"])).await;
    for position in [0, 2, 3, 5] {
        assert_eq!(relay.next().await.succeed().id, ids[position]);
    }
    relay.until(|report| report.delivered == 4).await;
    let untouched = "select count(*) from task_outbox where attempts = 0 and due_at is not null";
    assert_eq!(f.value::<i64>(untouched).await, 2);
}

#[tokio::test]
async fn a_filtered_relay_wakes_for_its_own_retry() {
    let f = OutboxFixture::new().await;
    let builder = f.relay(1, 0).topics(["a", "b"]);
    let mut relay = ManualRelay::start(builder.backoff(Duration::from_millis(50), NEVER)).await;
    f.send("b").await;
    relay.next().await.fail("not yet");
    assert_eq!(relay.next().await.succeed().attempt, 2);
}

#[tokio::test]
async fn the_backlog_of_other_topics_is_never_read() {
    let f = OutboxFixture::new().await;
    f.sql("insert into task_outbox (topic, payload) select 'other', '' from generate_series(1, 20000); analyze task_outbox").await;
    let id = f.send("mine").await;
    let mut relay = ManualRelay::start(f.relay(1, 9).topics(["mine", "absent"])).await;
    assert_eq!(relay.next().await.succeed().id, id);
    relay.inner.stop(TEST_TIMEOUT).await.unwrap();

    let read = f.entries_read(1).await;
    assert!(read < 100, "{read}");
}

#[tokio::test]
async fn a_filter_that_can_match_nothing_is_refused() {
    let f = OutboxFixture::new().await;
    let start = |topics: Vec<&str>| f.relay(1, 0).topics(topics).start(async |_| anyhow::Ok(()));
    assert_fails!(start(vec![]).await, Error::Relay(RelayError::NoTopics));
    assert_fails!(start(vec!["nul\0"]).await, Error::Statement(_));
}
