//! Messages with an ordering key.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::try_join_all;
use task_postgres::{Error, Isolation, Message, SqlState, TransactionOptions, Verdict};
use tokio::time::timeout;

use crate::support::fixture::{Fixture, TEST_TIMEOUT};
use crate::support::outbox::{ManualRelay, NEVER, OutboxFixture};

const ENQUEUE: &str = "select task_outbox_enqueue('a', '', ordering_key => 'key')";

#[tokio::test]
async fn a_key_is_delivered_one_at_a_time_across_topics_and_relays() {
    let f = OutboxFixture::new().await;
    let mut mail = ManualRelay::start(f.relay(4, 9).topics(["mail"])).await;
    let mut ship = ManualRelay::start(f.relay(4, 9).topics(["ship"])).await;
    let first = f.send_keyed("mail", "key").await;
    let held = mail.next().await;
    let [second, third] = [
        f.send_keyed("ship", "key").await,
        f.send_keyed("mail", "key").await,
    ];
    let other = f.send_keyed("ship", "other key").await;
    assert_eq!(ship.next().await.succeed().id, other);
    f.until_parked(2).await;

    assert_eq!(held.succeed().id, first);
    let held = ship.next().await;
    f.until_parked(1).await;
    assert_eq!((held.message.attempt, held.succeed().id), (1, second));
    assert_eq!(mail.next().await.succeed().id, third);
}

#[tokio::test]
async fn a_retry_and_a_dead_letter_hold_their_key_until_they_are_resolved() {
    let f = OutboxFixture::new().await;
    let enqueue = f.outbox.message("a").ordered_by("key").enqueue_all([""; 4]);
    let ids = f.fixture.db.transaction(enqueue).await.unwrap();
    let relay = f.relay(4, 9).backoff(Duration::ZERO, NEVER);
    let mut relay = ManualRelay::start(relay).await;
    let give_up = || Verdict::GiveUp("no".into());

    assert_eq!(relay.next().await.fail("no").id, ids[0]);
    assert_eq!(
        relay
            .next()
            .await
            .decide(Verdict::RetryAfter(Duration::ZERO))
            .id,
        ids[0]
    );
    assert_eq!(relay.next().await.decide(give_up()).id, ids[0]);
    relay.until(|report| report.failed == 2).await;
    f.until_parked(3).await;
    assert!(f.outbox.requeue(ids[0]).await.unwrap());
    assert_eq!(relay.next().await.succeed().id, ids[0]);

    assert_eq!(relay.next().await.decide(give_up()).id, ids[1]);
    relay.until(|report| report.failed == 3).await;
    let strict = TransactionOptions::new().isolation(Isolation::RepeatableRead);
    let refused = f
        .fixture
        .db
        .transaction_with(strict, f.outbox.discard(ids[1]))
        .await;
    assert_eq!(
        refused.unwrap_err().code(),
        Some(&SqlState::INVALID_TRANSACTION_STATE)
    );
    assert!(f.outbox.discard(ids[1]).await.unwrap());

    assert_eq!(relay.next().await.decide(give_up()).id, ids[2]);
    relay.until(|report| report.failed == 4).await;
    f.sql("delete from task_outbox where due_at is null").await;
    assert_eq!(relay.next().await.succeed().id, ids[3]);
}

#[tokio::test]
async fn transactions_take_turns_at_every_isolation_level() -> anyhow::Result<()> {
    for level in ["read committed", "repeatable read", "serializable"] {
        let f = OutboxFixture::new().await;
        let (early, late) = (f.connect().await, f.connect().await);
        // The transaction that commits last began first, and has the older snapshot.
        let begin = format!("begin isolation level {level}; select 1");
        late.batch_execute(&begin).await?;
        early.batch_execute(&begin).await?;
        let first: i64 = early.query_one(ENQUEUE, &[]).await?.get(0);
        f.send_keyed("other", "other key").await;
        let commit = async {
            f.fixture
                .until_sessions("wait_event_type = 'Lock'", 1)
                .await;
            early.batch_execute("commit").await
        };
        let (second, ()) = tokio::try_join!(late.query_one(ENQUEUE, &[]), commit)?;
        late.batch_execute("commit").await?;

        let mut relay = ManualRelay::start(f.relay(4, 9).topics(["a"])).await;
        let held = relay.next().await;
        f.until_parked(1).await;
        assert_eq!(held.succeed().id, first);
        assert_eq!(relay.next().await.succeed().id, second.get::<_, i64>(0));
        assert_eq!(
            f.value::<i64>("select count(*) from task_outbox_turns")
                .await,
            0
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_message_whose_predecessor_went_before_it_committed_is_delivered() -> anyhow::Result<()> {
    let f = OutboxFixture::new().await;
    let mut relay = ManualRelay::start(f.relay(1, 0)).await;
    f.send_keyed("a", "key").await;
    let held = relay.next().await;
    let slow = f.connect().await;
    slow.batch_execute("begin").await?;
    let id: i64 = slow.query_one(ENQUEUE, &[]).await?.get(0);
    held.succeed();
    relay.until(|report| report.delivered == 1).await;
    slow.batch_execute("commit").await?;
    assert_eq!(relay.next().await.succeed().id, id);
    Ok(())
}

#[tokio::test]
async fn a_message_is_not_parked_behind_one_that_is_being_deleted() -> anyhow::Result<()> {
    let f = OutboxFixture::new().await;
    f.send_keyed("unserved", "key").await;
    let deleter = f.connect().await;
    deleter
        .batch_execute("begin; delete from task_outbox")
        .await?;
    let id = f.send_keyed("a", "key").await;
    let mut relay = ManualRelay::start(f.relay(1, 0).topics(["a"])).await;
    let was_handed_back =
        "select was_due_at is not null and relay is null from task_outbox where topic = 'a'";
    f.until_true(was_handed_back).await;
    deleter.batch_execute("commit").await?;
    let message = relay.next().await.succeed();
    assert_eq!((message.id, message.attempt), (id, 1));
    Ok(())
}

#[tokio::test]
async fn a_locked_successor_holds_up_no_other_message() -> anyhow::Result<()> {
    let f = OutboxFixture::new().await;
    let enqueue = f.outbox.message("a").ordered_by("key").enqueue_all([""; 2]);
    let ids = f.fixture.db.transaction(enqueue).await?;
    let locker = f.connect().await;
    let lock = format!(
        "begin; select from task_outbox where id = {} for update",
        ids[1]
    );
    locker.batch_execute(&lock).await?;
    let mut relay = ManualRelay::start(f.relay(1, 0)).await;
    relay.next().await.succeed();
    for _ in 0..3 {
        let other = f.send("other").await;
        assert_eq!(relay.next().await.succeed().id, other);
    }
    locker.batch_execute("commit").await?;
    assert_eq!(relay.next().await.succeed().id, ids[1]);
    assert_eq!(relay.inner.report().reconnects, 0);
    Ok(())
}

#[tokio::test]
async fn one_transaction_may_take_more_keys_than_the_server_has_locks() {
    let f = OutboxFixture::new().await;
    f.sql("select task_outbox_enqueue('a', '', ordering_key => n::text, notify => false) from generate_series(1, 50000) n").await;
    assert_eq!(f.counts().await, (50_000, 0, 0));
}

#[tokio::test]
async fn parked_and_delayed_messages_are_never_read() {
    let f = OutboxFixture::new().await;
    let backlog = async {
        let message = f.outbox.message("a");
        message.clone().after(NEVER).enqueue_all([""; 5000]).await?;
        message.ordered_by("key").enqueue_all([""; 5000]).await
    };
    f.fixture.db.transaction(backlog).await.unwrap();
    let mut relay = ManualRelay::start(f.relay(1, 9)).await;
    relay.next().await.decide(Verdict::GiveUp("no".into()));
    let id = f.send("a").await;
    assert_eq!(relay.next().await.succeed().id, id);
    relay.inner.stop(TEST_TIMEOUT).await.unwrap();
    // Enqueuing a message with a key reads the one before it.
    let read = f.entries_read(1).await;
    assert!(read < 5000 + 100, "{read}");
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_producers_and_relays_keep_the_order_of_commits() -> anyhow::Result<()> {
    const KEYS: u32 = 5;
    let f = OutboxFixture::on(Fixture::with(|db| db.max_connections(4)).await).await;
    let (db, outbox) = (&f.fixture.db, &f.outbox);
    // For each key, the numbers that were handled, and `None` while a handler is at work.
    let seen = Arc::new(Mutex::new(HashMap::<String, Vec<Option<i64>>>::new()));
    let log = Arc::clone(&seen);
    let handler = async move |message: Message| {
        let (key, number) = (message.ordering_key.clone().unwrap(), message.json()?);
        for entry in [None, Some(number)] {
            log.lock()
                .unwrap()
                .entry(key.clone())
                .or_default()
                .push(entry);
            tokio::task::yield_now().await;
        }
        Ok::<_, Error>(())
    };
    let relays = [(); 3].map(|()| f.relay(2, 3).start(handler.clone()));
    let _relays = try_join_all(relays).await?;

    // The first message takes the key's turn, so the numbers rise in the order of the commits.
    f.sql("create sequence numbers").await;
    let produce = async |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..100 {
            let message = outbox.message("a").ordered_by(random.u32(..KEYS));
            let both = async {
                message.clone().json(&0)?.enqueue().await?;
                let number: i64 = db.query_one("select nextval('numbers')", &[]).await?.get(0);
                message.json(&number)?.enqueue().await
            };
            db.transaction(both).await?;
        }
        anyhow::Ok(())
    };
    try_join_all((0..4).map(produce)).await?;
    timeout(
        TEST_TIMEOUT,
        f.until_true("select count(*) = 0 from task_outbox"),
    )
    .await?;

    let seen = seen.lock().unwrap();
    assert_eq!(seen.values().map(Vec::len).sum::<usize>(), 4 * 100 * 4);
    for entries in seen.values() {
        let numbers = entries.chunks(4).map(|pair| match pair {
            [None, Some(0), None, Some(number)] => *number,
            other => panic!("deliveries overlapped or overtook: {other:?}"),
        });
        assert!(numbers.is_sorted(), "{entries:?}");
    }
    Ok(())
}

#[tokio::test]
async fn a_transaction_that_replaces_its_own_message_does_not_park_the_new_one() {
    let f = OutboxFixture::new().await;
    f.sql(&format!(
        "begin; {ENQUEUE}; delete from task_outbox; {ENQUEUE}; commit"
    ))
    .await;
    let mut relay = ManualRelay::start(f.relay(1, 0)).await;
    assert_eq!(relay.next().await.succeed().attempt, 1);
}

#[tokio::test]
async fn deleting_many_messages_of_a_key_reads_each_only_a_few_times() {
    let f = OutboxFixture::new().await;
    let fill = format!("{ENQUEUE} from generate_series(1, 2000)");
    f.sql(&format!(
        "begin isolation level serializable; {fill}; commit"
    ))
    .await;
    f.fixture
        .db
        .execute("delete from task_outbox", &[])
        .await
        .unwrap();
    let read = f.entries_read(2000).await;
    assert!(read < 10_000, "{read}");
}

#[tokio::test]
async fn after_a_crash_has_undone_a_delivery_the_newest_message_still_comes_last() {
    let f = OutboxFixture::new().await;
    let enqueue = f.outbox.message("a").ordered_by("key").enqueue_all([""; 2]);
    let ids = f.fixture.db.transaction(enqueue).await.unwrap();
    f.sql("create table before as table task_outbox").await;
    let mut relay = ManualRelay::start(f.relay(1, 0)).await;
    relay.next().await.succeed();
    let second = relay.next().await;
    // What the table holds once the server has lost the relay's commits.
    f.sql("begin; truncate task_outbox; insert into task_outbox table before; commit")
        .await;
    second.succeed();
    f.send("wake").await;
    let mut repeats = Vec::new();
    for _ in 0..3 {
        let message = relay.next().await.succeed();
        repeats.extend(message.ordering_key.map(|_| message.id));
    }
    assert_eq!(repeats, ids);
}
