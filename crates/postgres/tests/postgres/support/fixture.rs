//! One server for the whole run, and a schema for each test.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Poll;
use std::time::Duration;

use task_postgres::tokio_postgres::Client;
use task_postgres::{ConnectOptions, Database, DatabaseBuilder, Error};
use throwaway_postgres::Server;
use tokio::sync::OnceCell;
use tokio::time::timeout;

use super::proxy::TcpProxy;

/// How long a test waits before it fails. A test that passes never waits this long.
pub const TEST_TIMEOUT: Duration = Duration::from_secs(60);

/// Runs until it is cancelled.
pub const ENDLESS: &str = "select pg_sleep(3600)";

pub async fn server() -> &'static Server {
    static SERVER: OnceCell<Server> = OnceCell::const_new();
    let start = || Server::builder().setting("max_connections", "300").start();
    SERVER.get_or_try_init(start).await.unwrap()
}

pub async fn options() -> ConnectOptions {
    parse(server().await.connection_string())
}

pub fn parse(text: impl AsRef<str>) -> ConnectOptions {
    let options = ConnectOptions::parse(text.as_ref()).unwrap();
    options.connect_timeout(TEST_TIMEOUT)
}

pub struct Fixture {
    pub db: Database,
    /// A connection outside the pool, from which a test checks what the server has committed.
    pub observer: Client,
}

impl Fixture {
    /// With one connection, the next borrower gets whatever the last one left.
    pub async fn new() -> Self {
        Self::with(|db| db).await
    }

    pub async fn with(settings: impl FnOnce(DatabaseBuilder) -> DatabaseBuilder) -> Self {
        Self::through(options().await, settings).await
    }

    pub async fn proxied(settings: fn(DatabaseBuilder) -> DatabaseBuilder) -> (Self, TcpProxy) {
        let proxy = TcpProxy::start().await;
        (Self::through(proxy.options(), settings).await, proxy)
    }

    pub async fn through(
        route: ConnectOptions,
        settings: impl FnOnce(DatabaseBuilder) -> DatabaseBuilder,
    ) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let schema = format!("test_{}", NEXT.fetch_add(1, Ordering::Relaxed));
        let observer = options().await.search_path(&schema);
        let observer = observer.connect().await.unwrap();
        let create = format!("create schema {schema}; create table orders (id int primary key)");
        observer.batch_execute(&create).await.unwrap();
        let db = Database::builder(route.search_path(&schema));
        let db = db.max_connections(1).lease_timeout(TEST_TIMEOUT);
        let db = settings(db).build().unwrap();
        Self { db, observer }
    }

    pub async fn insert(&self, id: i32) -> Result<(), Error> {
        let sql = "insert into orders values ($1)";
        assert_eq!(self.db.execute(sql, &[&id]).await?, 1);
        Ok(())
    }

    pub async fn committed(&self) -> Vec<i32> {
        let rows = self
            .observer
            .query("select id from orders order by id", &[]);
        rows.await.unwrap().iter().map(|row| row.get(0)).collect()
    }

    pub async fn schema(&self) -> String {
        let row = self.observer.query_one("select current_schema::text", &[]);
        row.await.unwrap().get(0)
    }

    pub async fn backend(&self) -> i32 {
        let row = self.db.query_one("select pg_backend_pid()", &[]).await;
        row.unwrap().get(0)
    }

    /// How many of the pool's connections the server sees in that condition.
    pub async fn sessions(&self, condition: &str) -> i64 {
        let sql = format!(
            "select count(*) from pg_stat_activity where application_name = $1 and ({condition})"
        );
        let row = self
            .observer
            .query_one(&sql, &[&self.db.application_name()])
            .await;
        row.unwrap().get(0)
    }

    pub async fn until_sessions(&self, condition: &str, count: i64) {
        let reached = async { while self.sessions(condition).await != count {} };
        timeout(TEST_TIMEOUT, reached).await.expect(condition);
    }

    pub async fn until_sleeping(&self) {
        self.until_sessions("wait_event = 'PgSleep'", 1).await;
    }

    /// Returns once the signal is sent, without waiting for the sessions to end.
    pub async fn kill_sessions(&self) {
        let sql = "select pg_terminate_backend(pid) from pg_stat_activity \
                   where application_name = $1";
        let killed = self
            .observer
            .execute(sql, &[&self.db.application_name()])
            .await;
        assert!(killed.unwrap() > 0);
    }

    /// No lease is out, the next borrower commits nothing, and exactly these rows are there.
    pub async fn assert_idle_with_rows(&self, rows: &[i32]) {
        assert_eq!(self.db.leases(), 0);
        let nothing = self.db.transaction(async { Ok::<_, Error>(()) });
        nothing.await.unwrap();
        self.until_sessions("state <> 'idle'", 0).await;
        assert_eq!(self.committed().await, rows);
    }
}

/// Drops `future` when it has to wait for the `wait`th time, counting from 0.
pub async fn drop_at<F: Future>(mut wait: usize, future: F) -> Option<F::Output> {
    let mut future = pin!(future);
    poll_fn(|cx| match future.as_mut().poll(cx) {
        Poll::Ready(output) => Poll::Ready(Some(output)),
        Poll::Pending if wait == 0 => Poll::Ready(None),
        Poll::Pending => {
            wait -= 1;
            Poll::Pending
        }
    })
    .await
}

/// Drives `future` until `event`, and drops it there.
pub async fn drop_when(event: impl Future<Output = ()>, future: impl Future) {
    tokio::select! {
        () = event => {}
        _ = future => panic!("the future ended before it could be dropped"),
    }
}

macro_rules! assert_fails {
    ($outcome:expr, $pattern:pat $(if $guard:expr)?) => {{
        let error = $outcome.map(drop).unwrap_err();
        assert!(matches!(&error, $pattern $(if $guard)?), "{error:?}");
        error
    }};
}
pub(crate) use assert_fails;
