//! What a handler can say beyond success and failure, and what it can capture.

use std::time::Duration;

use task_postgres::{Message, Verdict};
use tokio::time::timeout;

use crate::support::fixture::TEST_TIMEOUT;
use crate::support::outbox::{ManualRelay, OutboxFixture};

#[tokio::test]
async fn not_now_costs_no_attempt() {
    let f = OutboxFixture::new().await;
    let mut relay = ManualRelay::start(f.relay(1, 0).max_attempts(1)).await;
    let id = f.send("a").await;
    for delay in [Duration::ZERO, Duration::from_millis(20), Duration::MAX] {
        let message = relay.next().await.decide(Verdict::RetryAfter(delay));
        assert_eq!((message.id, message.attempt), (id, 1));
    }
    relay
        .until(|report| (report.postponed, report.failed) == (3, 0))
        .await;
    assert!(
        f.value::<bool>("select due_at > now() + '99 years' from task_outbox")
            .await
    );
}

#[tokio::test]
async fn giving_up_makes_a_dead_letter_at_once() {
    let f = OutboxFixture::new().await;
    let mut relay = ManualRelay::start(f.relay(1, 0)).await;
    f.send("a").await;
    let message = relay
        .next()
        .await
        .decide(Verdict::GiveUp("no such user".into()));
    relay.until(|report| report.failed == 1).await;
    let letter = f.outbox.dead_letters(0, 9).await.unwrap().remove(0);
    assert_eq!((letter.message, &*letter.error), (message, "no such user"));
}

#[tokio::test]
async fn an_async_closure_may_use_what_it_captures() -> anyhow::Result<()> {
    let f = OutboxFixture::new().await;
    let db = f.fixture.db.clone();
    let handler = async move |message: Message| {
        let id: i32 = message.json()?;
        db.transaction(db.execute("insert into orders values ($1)", &[&id]))
            .await?;
        anyhow::Ok(())
    };
    let relay = f.relay(1, 0).start(handler).await?;
    f.fixture
        .db
        .transaction(f.outbox.enqueue_all("a", ["31", "32"]))
        .await?;
    timeout(TEST_TIMEOUT, relay.until(|report| report.delivered == 2)).await?;
    assert_eq!(f.fixture.committed().await, [31, 32]);
    Ok(())
}
