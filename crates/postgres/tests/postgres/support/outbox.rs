//! An outbox in a test's own schema, and a relay whose deliveries the test ends by hand.

use std::time::Duration;

use bounded_executor::Executor;
use task_postgres::tokio_postgres::Client;
use task_postgres::tokio_postgres::types::FromSql;
use task_postgres::{
    Database, Message, Outbox, OutboxCounts, Relay, RelayBuilder, RelayError, RelayReport, Verdict,
};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::fixture::{Fixture, TEST_TIMEOUT, parse};

/// So long that only a notification or a known due time can wake the relay.
pub const NEVER: Duration = Duration::from_secs(3600);

/// An interval so short that a test does not notice the wait.
pub const OFTEN: Duration = Duration::from_millis(2);

pub struct OutboxFixture {
    pub fixture: Fixture,
    pub outbox: Outbox,
}

/// A call of the handler, which waits until the test makes it succeed or fail.
pub struct Delivery {
    pub message: Message,
    answer: oneshot::Sender<Result<Verdict, String>>,
}

impl Delivery {
    pub fn succeed(self) -> Message {
        self.decide(Verdict::Delivered)
    }

    pub fn decide(self, verdict: Verdict) -> Message {
        self.answer.send(Ok(verdict)).unwrap();
        self.message
    }

    pub fn fail(self, error: &str) -> Message {
        self.answer.send(Err(error.into())).unwrap();
        self.message
    }
}

/// A relay that hands each delivery to the test.
pub struct ManualRelay {
    pub inner: Relay,
    pub deliveries: mpsc::UnboundedReceiver<Delivery>,
}

impl ManualRelay {
    pub async fn start(builder: RelayBuilder) -> Self {
        let (send, deliveries) = mpsc::unbounded_channel();
        let handler = move |message: Message| {
            assert_ne!(message.topic, "panic", "poison");
            let (answer, answered) = oneshot::channel();
            let _ = send.send(Delivery { message, answer });
            async {
                answered
                    .await
                    .unwrap_or_else(|_| Err("the test is over".into()))
            }
        };
        Self {
            inner: builder.start(handler).await.unwrap(),
            deliveries,
        }
    }

    pub async fn next(&mut self) -> Delivery {
        timeout(TEST_TIMEOUT, self.deliveries.recv())
            .await
            .unwrap()
            .unwrap()
    }

    pub async fn problem(&self) -> RelayError {
        timeout(TEST_TIMEOUT, self.inner.problem()).await.unwrap()
    }

    pub async fn until(&self, condition: impl FnMut(&RelayReport) -> bool) {
        timeout(TEST_TIMEOUT, self.inner.until(condition))
            .await
            .unwrap()
            .unwrap();
    }
}

impl OutboxFixture {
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
        let observer = options.connect().await.unwrap();
        let db = Database::builder(options).lease_timeout(TEST_TIMEOUT);
        let db = db.build().unwrap();
        Self::on(Fixture { db, observer }).await
    }

    /// Runs SQL outside the pool.
    pub async fn sql(&self, sql: &str) {
        self.fixture.observer.batch_execute(sql).await.unwrap();
    }

    pub async fn value<T: for<'a> FromSql<'a>>(&self, sql: &str) -> T {
        let row = self.fixture.observer.query_one(sql, &[]).await;
        row.unwrap().get(0)
    }

    pub async fn until_true(&self, sql: &str) {
        let reached = async { while !self.value::<bool>(sql).await {} };
        timeout(TEST_TIMEOUT, reached).await.expect(sql);
    }

    pub async fn send(&self, topic: &str) -> i64 {
        self.fixture
            .db
            .transaction(self.outbox.enqueue(topic, "payload"))
            .await
            .unwrap()
    }

    pub async fn send_keyed(&self, topic: &str, key: &str) -> i64 {
        let enqueue = self.outbox.message(topic).ordered_by(key).enqueue();
        self.fixture.db.transaction(enqueue).await.unwrap()
    }

    /// A connection outside the pool, with the test's schema.
    pub async fn connect(&self) -> Client {
        self.fixture.db.connect_options().connect().await.unwrap()
    }

    pub async fn until_parked(&self, count: usize) {
        self.until_true(&format!(
            "select count(*) = {count} from task_outbox where due_at = task_outbox_parked()"
        ))
        .await;
    }

    /// How many rows and index entries of the table have been read, once this many rows are deleted.
    /// The relay must have stopped, as a session publishes its statistics as it ends, at the latest.
    pub async fn entries_read(&self, deleted: usize) -> i64 {
        let table = "where relid = 'task_outbox'::regclass";
        self.fixture.db.close();
        self.fixture.until_sessions("true", 0).await;
        self.until_true(&format!(
            "select n_tup_del = {deleted} from pg_stat_user_tables {table}"
        ))
        .await;
        self.value(&format!("select seq_tup_read + (select sum(idx_tup_read)::bigint from pg_stat_user_indexes {table}) \
                         from pg_stat_user_tables {table}")).await
    }

    pub fn relay(&self, threads: usize, queue: usize) -> RelayBuilder {
        let executor = Executor::builder("relay")
            .threads(threads)
            .queue(queue)
            .build()
            .unwrap();
        let builder = self.outbox.relay(&executor);
        builder.poll_interval(NEVER).prefetch_timeout(NEVER)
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
