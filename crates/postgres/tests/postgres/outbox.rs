use std::time::Duration;

use bounded_executor::Executor;
use futures_util::future::try_join_all;
use task_postgres::tokio_postgres::types::FromSql;
use task_postgres::{
    Database, Error, Message, Outbox, OutboxCounts, Relay, RelayBuilder, RelayError, RelayReport,
};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use crate::fixture::{Fixture, PATIENCE, assert_fails, parse};

/// So long that only a notification or a known due time can wake the relay.
pub const NEVER: Duration = Duration::from_secs(3600);

pub const OFTEN: Duration = Duration::from_millis(2);

pub struct Post {
    pub fixture: Fixture,
    pub outbox: Outbox,
}

/// A delivery, which ends as the test says.
pub struct Call {
    pub message: Message,
    answer: oneshot::Sender<Result<(), String>>,
}

impl Call {
    pub fn succeed(self) -> Message {
        self.answer.send(Ok(())).unwrap();
        self.message
    }

    pub fn fail(self, error: &str) -> Message {
        self.answer.send(Err(error.into())).unwrap();
        self.message
    }
}

pub struct Courier {
    pub relay: Relay,
    pub calls: mpsc::UnboundedReceiver<Call>,
}

impl Courier {
    pub async fn start(relay: RelayBuilder) -> Self {
        let (send, calls) = mpsc::unbounded_channel();
        let handler = move |message: Message| {
            assert_ne!(message.topic, "panic", "poison");
            let (answer, answered) = oneshot::channel();
            let _ = send.send(Call { message, answer });
            async {
                answered
                    .await
                    .unwrap_or_else(|_| Err("the test is over".into()))
            }
        };
        Self {
            relay: relay.start(handler).await.unwrap(),
            calls,
        }
    }

    pub async fn next(&mut self) -> Call {
        timeout(PATIENCE, self.calls.recv()).await.unwrap().unwrap()
    }

    pub async fn problem(&self) -> RelayError {
        timeout(PATIENCE, self.relay.problem()).await.unwrap()
    }

    pub async fn until(&self, condition: impl FnMut(&RelayReport) -> bool) {
        timeout(PATIENCE, self.relay.until(condition))
            .await
            .unwrap()
            .unwrap();
    }
}

impl Post {
    pub async fn on(fixture: Fixture) -> Self {
        Self {
            outbox: Outbox::open(&fixture.db).await.unwrap(),
            fixture,
        }
    }

    pub async fn new() -> Self {
        Self::on(Fixture::new().await).await
    }

    /// An outbox on a server that is the test's own.
    pub async fn at(connection_string: &str) -> Self {
        let options = parse(connection_string);
        let witness = options.connect().await.unwrap();
        let db = Database::builder(options).lease_timeout(PATIENCE);
        let db = db.build().unwrap();
        Self::on(Fixture { db, witness }).await
    }

    /// Runs SQL outside the pool.
    pub async fn sql(&self, sql: &str) {
        self.fixture.witness.batch_execute(sql).await.unwrap();
    }

    pub async fn value<T: for<'a> FromSql<'a>>(&self, sql: &str) -> T {
        let row = self.fixture.witness.query_one(sql, &[]).await;
        row.unwrap().get(0)
    }

    pub async fn until_true(&self, sql: &str) {
        let reached = async { while !self.value::<bool>(sql).await {} };
        timeout(PATIENCE, reached).await.expect(sql);
    }

    pub async fn send(&self, topic: &str) -> i64 {
        self.fixture
            .db
            .transaction(self.outbox.enqueue(topic, "payload"))
            .await
            .unwrap()
    }

    pub fn relay(&self, threads: usize, queue: usize) -> RelayBuilder {
        let executor = Executor::builder("relay")
            .threads(threads)
            .queue(queue)
            .build()
            .unwrap();
        let relay = self.outbox.relay(&executor);
        relay.poll_interval(NEVER).prefetch_timeout(NEVER)
    }

    pub async fn counts(&self) -> (i64, i64, i64) {
        let OutboxCounts {
            pending,
            claimed,
            dead,
        } = self.outbox.counts().await.unwrap();
        (pending, claimed, dead)
    }
}

#[tokio::test]
async fn a_commit_is_delivered_by_notification_and_a_rollback_is_not() {
    let post = Post::new().await;
    let (db, mut courier) = (&post.fixture.db, Courier::start(post.relay(1, 1)).await);
    let undone = db.transaction(async {
        post.outbox
            .enqueue("undone", "")
            .await
            .and_then(|_| db.set_rollback_only())
    });
    assert_fails!(undone.await, Error::RollbackOnly(_));
    for delivered in 1..=3 {
        let (topic, payload) = ("'; drop table orders; --", [0, 255, delivered as u8]);
        let id = db
            .transaction(post.outbox.enqueue(topic, payload))
            .await
            .unwrap();
        let message = courier.next().await.succeed();
        assert_eq!(
            (
                message.id,
                &*message.topic,
                &*message.payload,
                message.attempt
            ),
            (id, topic, &payload[..], 1)
        );
        courier.until(|report| report.delivered == delivered).await;
    }
    assert_eq!(post.counts().await, (0, 0, 0));
}

#[tokio::test]
async fn enqueue_needs_a_transaction_and_a_message_within_the_limits() {
    let Post { fixture, outbox } = Post::new().await;
    assert_fails!(outbox.enqueue("a", "").await, Error::NoTransaction);
    let large = fixture
        .db
        .transaction(outbox.enqueue("a", vec![0; (1 << 20) + 1]));
    assert_fails!(
        large.await,
        Error::MessageTooLarge {
            part: "payload",
            ..
        }
    );
}

#[tokio::test]
async fn polling_finds_a_message_that_came_with_no_notification() {
    let post = Post::new().await;
    let mut courier =
        Courier::start(post.relay(1, 1).poll_interval(Duration::from_millis(5))).await;
    for delivered in 1..=2 {
        post.fixture
            .witness
            .batch_execute("insert into task_outbox (topic, payload) values ('quiet', '')")
            .await
            .unwrap();
        courier.next().await.succeed();
        courier.until(|report| report.delivered == delivered).await;
    }
}

#[tokio::test]
async fn a_relay_claims_only_what_it_has_room_for_and_a_second_skips_those() {
    let post = Post::new().await;
    let ids = try_join_all((0..6).map(|_| async { anyhow::Ok(post.send("a").await) }))
        .await
        .unwrap();
    let mut first = Courier::start(post.relay(1, 2)).await;
    let held = first.next().await;
    assert_eq!(post.counts().await, (3, 3, 0));
    let mut second = Courier::start(post.relay(1, 9).poll_interval(Duration::from_millis(1))).await;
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
    let post = Post::new().await;
    let mut courier = Courier::start(
        post.relay(2, 0)
            .max_attempts(2)
            .backoff(Duration::ZERO, Duration::ZERO),
    )
    .await;
    post.send("slow").await;
    let _slow = courier.next().await;
    post.send("panic").await;
    for _ in 0..5 {
        post.send("ordinary").await;
        courier.next().await.succeed();
    }
    courier
        .until(|report| (report.delivered, report.failed) == (5, 2))
        .await;
    assert_eq!(post.counts().await, (0, 1, 1));
    assert!(
        post.outbox.dead_letters(0, 9).await.unwrap()[0]
            .error
            .contains("poison")
    );
}

#[tokio::test]
async fn failures_retry_under_one_id_then_die_and_can_be_requeued() {
    let post = Post::new().await;
    let mut courier = Courier::start(
        post.relay(1, 0)
            .max_attempts(3)
            .backoff(Duration::from_millis(5), NEVER),
    )
    .await;
    let id = post.send("a").await;
    for attempt in 1..=3 {
        let message = courier.next().await.fail("nul\0 and 汉字");
        assert_eq!((message.id, message.attempt), (id, attempt));
    }
    courier.until(|report| report.failed == 3).await;
    let letters = post.outbox.dead_letters(0, 9).await.unwrap();
    assert_eq!(
        (letters.len(), letters[0].message.id, &*letters[0].error),
        (1, id, "nul? and 汉字")
    );
    assert_eq!(post.outbox.dead_letters(id, 9).await.unwrap(), []);

    assert!(post.outbox.requeue(id).await.unwrap());
    let again = courier.next().await;
    assert!(!post.outbox.requeue(id).await.unwrap() && !post.outbox.discard(id).await.unwrap());
    assert_eq!((again.message.id, again.succeed().attempt), (id, 1));
}

#[tokio::test]
async fn the_delay_doubles_up_to_its_limit() {
    let post = Post::new().await;
    let rows = "insert into task_outbox (topic, payload, attempts) select 'panic', '', unnest(array[0, 2, 5000])";
    post.fixture.witness.batch_execute(rows).await.unwrap();
    let courier = Courier::start(
        post.relay(1, 9)
            .max_attempts(u32::MAX)
            .backoff(NEVER, 100 * NEVER),
    )
    .await;
    courier.until(|report| report.failed == 3).await;
    let hours = "select extract(epoch from due_at - enqueued_at)::float8 / 3600 from task_outbox order by id";
    for (row, most) in post
        .fixture
        .witness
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
    let post = Post::new().await;
    let courier = Courier::start(
        post.relay(1, 0)
            .max_attempts(1)
            .delivery_timeout(Duration::from_millis(5)),
    )
    .await;
    let id = post.send("a").await;
    courier.until(|report| report.failed == 1).await;
    assert_eq!(
        post.outbox.dead_letters(0, 1).await.unwrap()[0].error,
        "the handler took longer than 5ms"
    );
    assert!(post.outbox.discard(id).await.unwrap());
    assert_eq!(post.counts().await, (0, 0, 0));
}

#[tokio::test]
async fn a_stop_finishes_what_is_running_and_hands_back_the_rest_uncounted() {
    let post = Post::new().await;
    let [_, queued] = [post.send("running").await, post.send("queued").await];
    let mut first = Courier::start(post.relay(1, 1)).await;
    let running = first.next().await;
    let mut second = Courier::start(post.relay(1, 1)).await;
    let take_over = async {
        let message = second.next().await.succeed();
        assert_eq!((message.id, message.attempt), (queued, 1));
        running.succeed();
    };
    let (report, ()) = tokio::join!(first.relay.stop(PATIENCE), take_over);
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
            .witness
            .query("select from task_outbox_version", &[])
            .await
            .unwrap()
            .len(),
        2
    );

    fixture
        .witness
        .batch_execute("insert into task_outbox_version values (99)")
        .await
        .unwrap();
    assert_fails!(
        Outbox::open(&fixture.db).await,
        Error::NewerOutbox { found: 99, .. }
    );
}
