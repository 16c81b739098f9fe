//! Enqueuing, delivery, retries and dead letters, with no fault in the server or the network.

use std::time::Duration;

use futures_util::future::try_join_all;
use task_postgres::{Database, Error, Outbox};

use crate::support::fixture::{Fixture, TEST_TIMEOUT, assert_fails};
use crate::support::outbox::{ManualRelay, NEVER, OutboxFixture};

#[tokio::test]
async fn a_commit_is_delivered_by_notification_and_a_rollback_is_not() {
    let f = OutboxFixture::new().await;
    let (db, mut relay) = (&f.fixture.db, ManualRelay::start(f.relay(1, 1)).await);
    let undone = db.transaction(async {
        f.outbox
            .enqueue("undone", "")
            .await
            .and_then(|_| db.set_rollback_only())
    });
    assert_fails!(undone.await, Error::RollbackOnly(_));
    for delivered in 1..=3 {
        let (topic, payload) = ("'; drop table orders; --", [0, 255, delivered as u8]);
        let id = db
            .transaction(f.outbox.enqueue(topic, payload))
            .await
            .unwrap();
        let message = relay.next().await.succeed();
        assert_eq!(
            (
                message.id,
                &*message.topic,
                &*message.payload,
                message.attempt
            ),
            (id, topic, &payload[..], 1)
        );
        relay.until(|report| report.delivered == delivered).await;
    }
    assert_eq!(f.counts().await, (0, 0, 0));
}

#[tokio::test]
async fn polling_finds_a_message_that_came_with_no_notification() {
    let f = OutboxFixture::new().await;
    let mut relay = ManualRelay::start(f.relay(1, 1).poll_interval(Duration::from_millis(5))).await;
    for delivered in 1..=2 {
        f.fixture
            .observer
            .batch_execute("insert into task_outbox (topic, payload) values ('quiet', '')")
            .await
            .unwrap();
        relay.next().await.succeed();
        relay.until(|report| report.delivered == delivered).await;
    }
}

#[tokio::test]
async fn a_relay_claims_only_what_it_has_room_for_and_a_second_skips_those() {
    let f = OutboxFixture::new().await;
    let ids = try_join_all((0..6).map(|_| async { anyhow::Ok(f.send("a").await) }))
        .await
        .unwrap();
    let mut first = ManualRelay::start(f.relay(1, 2)).await;
    let held = first.next().await;
    assert_eq!(f.counts().await, (3, 3, 0));
    let mut second =
        ManualRelay::start(f.relay(1, 9).poll_interval(Duration::from_millis(1))).await;
    let mut seen = vec![
        second.next().await.succeed(),
        second.next().await.succeed(),
        second.next().await.succeed(),
    ];
    second.until(|report| report.delivered == 3).await;
    seen.extend([
        held.succeed(),
        first.next().await.succeed(),
        first.next().await.succeed(),
    ]);
    seen.sort_by_key(|message| message.id);
    assert!(
        seen.iter()
            .map(|message| (message.id, message.attempt))
            .eq(ids.into_iter().map(|id| (id, 1))),
        "{seen:?}"
    );
}

#[tokio::test]
async fn a_slow_or_poisonous_message_holds_up_no_other() {
    let f = OutboxFixture::new().await;
    let mut relay = ManualRelay::start(
        f.relay(2, 0)
            .max_attempts(2)
            .backoff(Duration::ZERO, Duration::ZERO),
    )
    .await;
    f.send("slow").await;
    let _slow = relay.next().await;
    f.send("panic").await;
    for _ in 0..5 {
        f.send("ordinary").await;
        relay.next().await.succeed();
    }
    relay
        .until(|report| (report.delivered, report.failed) == (5, 2))
        .await;
    assert_eq!(f.counts().await, (0, 1, 1));
    assert!(
        f.outbox.dead_letters(0, 9).await.unwrap()[0]
            .error
            .contains("poison")
    );
}

#[tokio::test]
async fn failures_retry_under_one_id_then_die_and_can_be_requeued() {
    let f = OutboxFixture::new().await;
    let mut relay = ManualRelay::start(
        f.relay(1, 0)
            .max_attempts(3)
            .backoff(Duration::from_millis(5), NEVER),
    )
    .await;
    let id = f.send("a").await;
    for attempt in 1..=3 {
        let message = relay.next().await.fail("nul\0 and 汉字");
        assert_eq!((message.id, message.attempt), (id, attempt));
    }
    relay.until(|report| report.failed == 3).await;
    let letters = f.outbox.dead_letters(0, 9).await.unwrap();
    assert_eq!(
        (letters.len(), letters[0].message.id, &*letters[0].error),
        (1, id, "nul? and 汉字")
    );
    assert_eq!(f.outbox.dead_letters(id, 9).await.unwrap(), []);

    assert!(f.outbox.requeue(id).await.unwrap());
    let again = relay.next().await;
    assert!(!f.outbox.requeue(id).await.unwrap() && !f.outbox.discard(id).await.unwrap());
    assert_eq!((again.message.id, again.succeed().attempt), (id, 1));
}

#[tokio::test]
async fn the_delay_doubles_up_to_its_limit() {
    let f = OutboxFixture::new().await;
    let rows = "insert into task_outbox (topic, payload, attempts) select 'panic', '', unnest(array[0, 2, 5000])";
    f.fixture.observer.batch_execute(rows).await.unwrap();
    let relay = ManualRelay::start(
        f.relay(1, 9)
            .max_attempts(u32::MAX)
            .backoff(NEVER, 100 * NEVER),
    )
    .await;
    relay.until(|report| report.failed == 3).await;
    let hours = "select extract(epoch from due_at - enqueued_at)::float8 / 3600 from task_outbox order by id";
    for (row, most) in f
        .fixture
        .observer
        .query(hours, &[])
        .await
        .unwrap()
        .iter()
        .zip([1.0, 4.0, 100.0])
    {
        assert!(
            (most / 2.0..most + 0.1).contains(&row.get::<_, f64>(0)),
            "{}",
            row.get::<_, f64>(0)
        );
    }
}

#[tokio::test]
async fn a_handler_that_never_ends_times_out() {
    let f = OutboxFixture::new().await;
    let relay = ManualRelay::start(
        f.relay(1, 0)
            .max_attempts(1)
            .delivery_timeout(Duration::from_millis(5)),
    )
    .await;
    let id = f.send("a").await;
    relay.until(|report| report.failed == 1).await;
    assert_eq!(
        f.outbox.dead_letters(0, 1).await.unwrap()[0].error,
        "the handler took longer than 5ms"
    );
    assert!(f.outbox.discard(id).await.unwrap());
    assert_eq!(f.counts().await, (0, 0, 0));
}

#[tokio::test]
async fn a_stop_finishes_what_is_running_and_hands_back_the_rest_uncounted() {
    let f = OutboxFixture::new().await;
    let [_, queued] = [f.send("running").await, f.send("queued").await];
    let mut first = ManualRelay::start(f.relay(1, 1)).await;
    let running = first.next().await;
    let mut second = ManualRelay::start(f.relay(1, 1)).await;
    let take_over = async {
        let message = second.next().await.succeed();
        assert_eq!((message.id, message.attempt), (queued, 1));
        running.succeed();
    };
    let (report, ()) = tokio::join!(first.inner.stop(TEST_TIMEOUT), take_over);
    assert_eq!(
        report.map(|report| (report.delivered, report.claimed)),
        Ok((1, 0))
    );
}

#[tokio::test]
async fn processes_that_start_together_migrate_once() {
    let fixture = Fixture::new().await;
    let pools = [(); 8].map(|()| {
        Database::builder(fixture.db.connect_options().clone())
            .build()
            .unwrap()
    });
    try_join_all(pools.iter().map(Outbox::open)).await.unwrap();
    assert_eq!(
        fixture
            .observer
            .query("select from task_outbox_version", &[])
            .await
            .unwrap()
            .len(),
        2
    );

    fixture
        .observer
        .batch_execute("insert into task_outbox_version values (99)")
        .await
        .unwrap();
    assert_fails!(
        Outbox::open(&fixture.db).await,
        Error::NewerOutbox { found: 99, .. }
    );
}
