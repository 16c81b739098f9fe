//! Batches, delays, headers and limits.

use std::collections::BTreeMap;
use std::iter::repeat_n;
use std::time::{Duration, Instant};

use task_postgres::{Error, Message};
use tracing::Instrument;
use tracing_subscriber::util::SubscriberInitExt;

use crate::support::fixture::{TEST_TIMEOUT, assert_fails};
use crate::support::outbox::{ManualRelay, NEVER, OutboxFixture};

#[tokio::test]
async fn a_batch_is_delivered_under_the_ids_that_it_returned() -> anyhow::Result<()> {
    let f = OutboxFixture::new().await;
    let mut relay = ManualRelay::start(f.relay(1, 9)).await;
    let (db, outbox) = (f.fixture.db.clone(), f.outbox.clone());
    let names = ["tea".to_owned(), String::new(), "\\x00'".to_owned()];
    let payloads = names.clone();
    // Spawned, because an iterator with a closure often keeps a future from being `Send`.
    let ids = tokio::spawn(async move {
        let enqueue = async {
            assert!(outbox.enqueue_all("a", [""; 0]).await?.is_empty());
            outbox
                .enqueue_all("a", payloads.iter().map(|name| name.trim()))
                .await
        };
        db.transaction(enqueue).await
    });
    let ids = ids.await??;
    assert_eq!(ids.len(), 3);
    for (id, name) in ids.into_iter().zip(names) {
        let message = relay.next().await.succeed();
        assert_eq!((message.id, message.payload), (id, name.into_bytes()));
    }
    Ok(())
}

#[tokio::test]
async fn a_delayed_message_waits_and_holds_up_no_other() -> anyhow::Result<()> {
    let f = OutboxFixture::new().await;
    let mut relay = ManualRelay::start(f.relay(1, 0)).await;
    let (delay, began) = (Duration::from_millis(200), Instant::now());
    let enqueue = async {
        f.outbox.message("late").after(NEVER).enqueue().await?;
        f.outbox.message("soon").after(delay).enqueue().await
    };
    let soon = f.fixture.db.transaction(enqueue).await?;
    assert_eq!(relay.next().await.succeed().id, soon);
    assert!(began.elapsed() >= delay);
    let now = f.send("now").await;
    assert_eq!(relay.next().await.succeed().id, now);
    relay.until(|report| report.delivered == 2).await;
    assert_eq!(f.counts().await, (1, 0, 0));
    Ok(())
}

#[tokio::test]
async fn headers_and_json_reach_the_handler_and_the_dead_letter() -> anyhow::Result<()> {
    let f = OutboxFixture::new().await;
    let mut relay = ManualRelay::start(f.relay(1, 0).max_attempts(1)).await;
    let headers = [("tenant", "7"), ("\"'\\", "汉\n\"字"), ("", "")];
    let message = f.outbox.message("a").json(&("tea", 2))?.ordered_by(31);
    let message = headers
        .iter()
        .fold(message, |all, one| all.header(one.0, one.1));
    f.fixture.db.transaction(message.enqueue()).await?;

    let message = relay.next().await.fail("no");
    let expected = headers.map(|(name, value)| (name.to_owned(), value.to_owned()));
    assert_eq!(message.headers, BTreeMap::from(expected));
    assert_eq!(message.ordering_key.as_deref(), Some("31"));
    assert_eq!(message.json::<(&str, u8)>()?, ("tea", 2));
    assert_fails!(message.json::<bool>(), Error::Json(_));
    relay.until(|report| report.failed == 1).await;
    assert_eq!(f.outbox.dead_letters(0, 1).await?[0].message, message);
    Ok(())
}

#[tokio::test]
async fn a_handler_runs_in_a_span_that_names_the_enqueuing_one() -> anyhow::Result<()> {
    let log = tempfile::NamedTempFile::new()?;
    let subscriber = tracing_subscriber::fmt().with_ansi(false);
    let _scope = subscriber.with_writer(log.reopen()?).set_default();
    let f = OutboxFixture::new().await;
    let id = f
        .send("a")
        .instrument(tracing::info_span!("checkout"))
        .await;
    // The subscriber is this thread's alone, so the handler has to run here.
    let executor = bounded_executor::Executor::builder("here")
        .tokio_tasks(tokio::runtime::Handle::current(), 1);
    let handler = |_: Message| {
        tracing::info!("handled");
        async { anyhow::Ok(()) }
    };
    let relay = f.outbox.relay(&executor.build()?).start(handler).await?;
    tokio::time::timeout(TEST_TIMEOUT, relay.until(|report| report.delivered == 1)).await?;

    let log = std::fs::read_to_string(log.path())?;
    let span = format!(r#"outbox delivery{{id={id} topic="a" attempt=1 enqueued_in="checkout"}}"#);
    let is_handled_in_span = |line: &str| line.contains(&span) && line.ends_with("handled");
    assert!(log.lines().any(is_handled_in_span), "{log}");
    Ok(())
}

#[tokio::test]
async fn what_is_past_a_limit_is_refused_whole_and_the_transaction_goes_on() -> anyhow::Result<()> {
    let f = OutboxFixture::new().await;
    let (outbox, text) = (&f.outbox, |bytes| "x".repeat(bytes));
    assert_fails!(outbox.enqueue("a", "").await, Error::NoTransaction);
    assert_fails!(outbox.enqueue_all("a", [""]).await, Error::NoTransaction);
    let message = || outbox.message("a");
    let sized = |over: usize| {
        [
            ("topic", outbox.message(text(255 + over))),
            ("payload", message().payload(text((1 << 20) + over))),
            ("ordering key", message().ordered_by(text(255 + over))),
            (
                "headers",
                message().header("a", "b").header("c", text(8189 + over)),
            ),
        ]
    };
    let body = async {
        for (name, message) in sized(1) {
            assert_fails!(message.enqueue().await, Error::MessageTooLarge { part, .. } if *part == name);
        }
        for invalid in [
            message().ordered_by(1).after(Duration::ZERO),
            message().after(Duration::MAX),
            message().header("a", "\0"),
            message().ordered_by('\0'),
            outbox.message("\0"),
        ] {
            assert_fails!(invalid.enqueue().await, Error::InvalidMessage(_));
        }
        let both = message().payload("a").enqueue_all(["b"]);
        assert_fails!(both.await, Error::InvalidMessage(_));
        let large = text(1 << 20);
        let last_too_large = outbox.enqueue_all("a", [text(1), text((1 << 20) + 1)]);
        assert_fails!(last_too_large.await, Error::MessageTooLarge { .. });
        let endless = outbox.enqueue_all("a", std::iter::repeat(""));
        assert_fails!(endless.await, Error::BatchTooLarge { .. });
        let heavy = outbox.enqueue_all("a", repeat_n(&large, 65));
        assert_fails!(heavy.await, Error::BatchTooLarge { .. });
        for (_, message) in sized(0) {
            message.enqueue().await?;
        }
        anyhow::Ok(())
    };
    f.fixture.db.transaction(body).await?;
    assert_eq!(f.counts().await, (4, 0, 0));
    Ok(())
}

#[tokio::test]
async fn a_failed_nested_transaction_takes_its_messages_and_their_keys_along() -> anyhow::Result<()>
{
    let f = OutboxFixture::new().await;
    let (db, mut relay) = (&f.fixture.db, ManualRelay::start(f.relay(1, 9)).await);
    let enqueue = || f.outbox.message("a").ordered_by("key").enqueue();
    let kept = db.transaction(async {
        let undone = db.nested(async { enqueue().await.and(Err::<(), _>(Error::Closed)) });
        assert_fails!(undone.await, Error::Closed);
        enqueue().await
    });
    let kept = kept.await?;
    assert_eq!(relay.next().await.succeed().id, kept);
    assert_eq!(relay.inner.stop(TEST_TIMEOUT).await?.delivered, 1);
    assert_eq!(f.counts().await, (0, 0, 0));
    Ok(())
}

#[tokio::test]
async fn the_notification_follows_the_commit_in_a_transaction_of_its_own() -> anyhow::Result<()> {
    let f = OutboxFixture::new().await;
    let options = f.fixture.db.connect_options();
    let (listener, mut notifications) = options.connect_with_notifications().await?;
    let table: u32 = f.value("select 'task_outbox'::regclass::oid").await;
    listener
        .batch_execute(&format!("listen task_outbox_{table}"))
        .await?;
    let enqueue = async {
        f.outbox.enqueue("a", "").await?;
        f.outbox.enqueue("a", "").await?;
        // Notifications of one transaction arrive in the order in which they were sent.
        let sql = format!("notify task_outbox_{table}, 'inside'");
        f.fixture.db.batch_execute(&sql).await
    };
    f.fixture.db.transaction(enqueue).await?;
    f.sql(&format!("notify task_outbox_{table}, 'end'")).await;
    for expected in ["inside", "61", "end"] {
        assert_eq!(notifications.recv().await?.payload(), expected);
    }
    Ok(())
}
