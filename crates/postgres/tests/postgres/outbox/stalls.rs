//! No stuck handler, row or relay holds up the other messages.

use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use bounded_executor::Executor;
use futures_util::FutureExt;
use task_postgres::{Message, RelayError};
use throwaway_postgres::Server;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::support::fixture::TEST_TIMEOUT;
use crate::support::outbox::{ManualRelay, NEVER, OFTEN, OutboxFixture};

fn fill(topic: &str, count: usize, payload_bytes: usize) -> String {
    format!(
        "insert into task_outbox (topic, payload) \
         select '{topic}', repeat('x', {payload_bytes})::bytea from generate_series(1, {count}); \
         select pg_notify('task_outbox_' || 'task_outbox'::regclass::oid, '')"
    )
}

#[tokio::test]
async fn messages_behind_blocked_handlers_go_to_another_relay_uncounted() {
    let f = OutboxFixture::new().await;
    f.sql(&fill("a", 20, 0)).await;
    let (unblock, blocked) = (Arc::new(OnceLock::new()), Arc::new(Semaphore::new(0)));
    let (gate, count) = (Arc::clone(&unblock), Arc::clone(&blocked));
    let block = move |_| {
        count.add_permits(1);
        let () = gate.wait();
        async { anyhow::Ok(()) }
    };
    let stuck = f.relay(4, 1024).prefetch_timeout(OFTEN);
    let stuck = stuck.delivery_timeout(OFTEN).poll_interval(OFTEN);
    let stuck = stuck.start(block).await.unwrap();
    drop(blocked.acquire_many(4).await);

    let mut idle = ManualRelay::start(f.relay(1, 0)).await;
    for _ in 0..16 {
        assert_eq!(idle.next().await.succeed().attempt, 1);
    }
    let named = async {
        while !matches!(stuck.problem().await, RelayError::HandlersBlocked(4)) {
            tokio::task::yield_now().await;
        }
    };
    timeout(TEST_TIMEOUT, named).await.unwrap();
    unblock.set(()).unwrap();
    let report = stuck.stop(TEST_TIMEOUT).await.unwrap();
    assert!(
        report.delivered == 4 && report.handed_back >= 16,
        "{report:?}"
    );
}

#[tokio::test]
async fn a_message_behind_other_work_is_handed_back_and_still_gets_its_turn() {
    let f = OutboxFixture::new().await;
    let executor = Executor::builder("shared")
        .threads(1)
        .queue(100)
        .build()
        .unwrap();
    let (release, released) = mpsc::channel::<()>();
    executor.execute(move || _ = released.recv()).unwrap();
    executor.at_rest(TEST_TIMEOUT).await.unwrap();
    let builder = f.outbox.relay(&executor).prefetch_timeout(OFTEN);
    let mut relay = ManualRelay::start(builder.poll_interval(OFTEN)).await;
    f.send("a").await;
    relay.until(|report| report.handed_back == 1).await;

    // While the executor finishes no task, the relay leaves every message to others.
    let mut other = ManualRelay::start(f.relay(1, 0)).await;
    for _ in 0..5 {
        assert_eq!(other.next().await.succeed().attempt, 1);
        f.send("a").await;
    }
    other.next().await.succeed();
    other.inner.stop(TEST_TIMEOUT).await.unwrap();
    assert_eq!(relay.inner.report().handed_back, 1);

    // Once it finishes one, the relay queues a message again, although no thread is free.
    let (release_next, released) = mpsc::channel::<()>();
    executor.execute(move || _ = released.recv()).unwrap();
    drop(release);
    f.send("a").await;
    relay.until(|report| report.handed_back >= 2).await;
    drop(release_next);
    assert_eq!(relay.next().await.succeed().attempt, 1);
}

#[tokio::test]
async fn a_locked_row_holds_up_no_other_and_is_recorded_once_it_is_free() {
    for succeeds in [true, false] {
        let f = OutboxFixture::new().await;
        let mut relay = ManualRelay::start(f.relay(1, 0).backoff(NEVER, NEVER)).await;
        f.send("locked").await;
        let call = relay.next().await;
        relay.until(|report| report.claimed == 1).await;
        let locker = f.fixture.db.connect_options().connect().await.unwrap();
        let lock = "begin; select from task_outbox for update";
        locker.batch_execute(lock).await.unwrap();
        _ = if succeeds {
            call.succeed()
        } else {
            call.fail("no")
        };

        for _ in 0..5 {
            f.send("later").await;
            assert_eq!(relay.next().await.succeed().topic, "later");
        }
        assert!(matches!(relay.problem().await, RelayError::RowsLocked(1)));
        locker.batch_execute("commit").await.unwrap();
        relay
            .until(|report| report.delivered + report.failed == 6)
            .await;
        assert_eq!(f.counts().await, (i64::from(!succeeds), 0, 0));
        assert_eq!(relay.inner.report().reconnects, 0);
    }
}

#[tokio::test]
async fn a_relay_holds_at_most_64_mib_and_one_message() {
    let f = OutboxFixture::new().await;
    f.sql(&fill("large", 100, 1 << 20)).await;
    let mut relay = ManualRelay::start(f.relay(1, 1000)).await;
    relay.until(|report| report.claimed >= 64).await;
    for _ in 0..100 {
        let call = relay.next().await;
        assert!(relay.inner.report().claimed <= 65);
        assert_eq!(call.succeed().payload.len(), 1 << 20);
    }
}

/// Starts a relay on a runtime of its own, and waits until it holds a message. Dropping the
/// returned sender ends it.
async fn freezable_relay(
    f: &OutboxFixture,
) -> (tokio::runtime::Handle, tokio::sync::oneshot::Sender<()>) {
    let relay = f.relay(1, 1000).takeover_timeout(Duration::from_secs(1));
    let (started, handle) = tokio::sync::oneshot::channel();
    let (end, ended) = tokio::sync::oneshot::channel::<()>();
    std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        runtime.block_on(async {
            let never_ends = |_: Message| bounded_executor::stop_signal().map(anyhow::Ok);
            let relay = relay.start(never_ends).await.unwrap();
            relay.until(|report| report.claimed == 1).await;
            started.send(tokio::runtime::Handle::current()).unwrap();
            _ = ended.await;
        });
    });
    (handle.await.unwrap(), end)
}

#[tokio::test]
async fn a_frozen_relay_on_a_unix_socket_loses_its_claims_and_its_blocked_session() {
    // On the shared server, another test's relay could end the session before this one has seen it.
    let server = Server::start().await.unwrap();
    let f = OutboxFixture::at(&server.connection_string()).await;
    let id = f.send("held").await;
    let (runtime, _end) = freezable_relay(&f).await;
    let (_thaw, thawed) = mpsc::channel::<()>();
    runtime.spawn(async move { _ = thawed.recv() });
    // Notifications that nobody reads fill the socket, and the server process blocks writing to it.
    let notify =
        "select pg_notify('task_outbox_' || 'task_outbox'::regclass::oid, repeat('x', 7000))";
    while f.fixture.sessions("wait_event = 'ClientWrite'").await == 0 {
        f.sql(notify).await;
    }

    let successor = f.relay(1, 0).poll_interval(OFTEN);
    let mut successor =
        ManualRelay::start(successor.takeover_timeout(Duration::from_secs(3))).await;
    assert_eq!(successor.next().await.succeed().id, id);
    f.fixture
        .until_sessions("wait_event = 'ClientWrite'", 0)
        .await;
}

#[tokio::test]
async fn a_relay_whose_deletes_do_nothing_stops_claiming() {
    let f = OutboxFixture::new().await;
    f.sql(&fill("a", 5000, 0)).await;
    f.sql("create function keep() returns trigger language plpgsql as 'begin return null; end'; \
              create trigger keep before delete on task_outbox for each row execute function keep()").await;
    let relay = f.relay(1, 1000).start(async |_| anyhow::Ok(()));
    let relay = relay.await.unwrap();
    let problem = timeout(TEST_TIMEOUT, relay.problem()).await.unwrap();
    assert!(matches!(problem, RelayError::RowsLocked(_)), "{problem}");
    assert!(f.counts().await.1 <= 2000);

    f.sql("drop trigger keep on task_outbox").await;
    let drained = relay.until(|report| report.delivered == 5000);
    timeout(TEST_TIMEOUT, drained).await.unwrap().unwrap();
}

#[tokio::test]
async fn a_claim_that_found_the_executor_full_of_other_work_follows_when_that_ends() {
    let f = OutboxFixture::new().await;
    let executor = Executor::builder("shared").threads(1).queue(0);
    let executor = executor.build().unwrap();
    let other_work = executor.try_room().unwrap();
    let id = f.send("a").await;
    let relay = f.outbox.relay(&executor).poll_interval(NEVER);
    let mut relay = ManualRelay::start(relay).await;
    assert_eq!(f.counts().await, (1, 0, 0));
    drop(other_work);
    assert_eq!(relay.next().await.succeed().id, id);
}
