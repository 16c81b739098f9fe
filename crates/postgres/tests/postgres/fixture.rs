//! One server for the whole run, and a schema for each test.

use std::{
    future::poll_fn,
    pin::pin,
    sync::atomic::{AtomicUsize, Ordering},
    task::Poll,
    time::Duration,
};

use task_postgres::{ConnectOptions, Database, DatabaseBuilder, Error, tokio_postgres::Client};
use throwaway_postgres::Server;
use tokio::{sync::OnceCell, time::timeout};

use crate::relay::Relay;

/// Only bounds a failure.
pub const PATIENCE: Duration = Duration::from_secs(60);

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
    options.connect_timeout(PATIENCE)
}

pub struct Fixture {
    pub db: Database,
    /// Outside the pool, and outside any transaction.
    pub witness: Client,
}

impl Fixture {
    /// With one connection, the next borrower gets whatever the last one left.
    pub async fn new() -> Self {
        Self::with(|db| db).await
    }

    pub async fn with(settings: impl FnOnce(DatabaseBuilder) -> DatabaseBuilder) -> Self {
        Self::through(options().await, settings).await
    }

    pub async fn relayed(settings: fn(DatabaseBuilder) -> DatabaseBuilder) -> (Self, Relay) {
        let relay = Relay::start().await;
        (Self::through(relay.options(), settings).await, relay)
    }

    pub async fn through(
        route: ConnectOptions,
        settings: impl FnOnce(DatabaseBuilder) -> DatabaseBuilder,
    ) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let schema = format!("test_{}", NEXT.fetch_add(1, Ordering::Relaxed));
        let witness = options().await.search_path(&schema);
        let witness = witness.connect().await.unwrap();
        let create = format!("create schema {schema}; create table orders (id int primary key)");
        witness.batch_execute(&create).await.unwrap();
        let db = Database::builder(route.search_path(&schema));
        let db = db.max_connections(1).lease_timeout(PATIENCE);
        let db = settings(db).build().unwrap();
        Self { db, witness }
    }

    pub async fn insert(&self, id: i32) -> Result<(), Error> {
        let sql = "insert into orders values ($1)";
        assert_eq!(self.db.execute(sql, &[&id]).await?, 1);
        Ok(())
    }

    pub async fn committed(&self) -> Vec<i32> {
        let rows = self.witness.query("select id from orders order by id", &[]);
        rows.await.unwrap().iter().map(|row| row.get(0)).collect()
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
            .witness
            .query_one(&sql, &[&self.db.application_name()])
            .await;
        row.unwrap().get(0)
    }

    pub async fn until_sessions(&self, condition: &str, count: i64) {
        let reached = async { while self.sessions(condition).await != count {} };
        timeout(PATIENCE, reached).await.expect(condition);
    }

    pub async fn until_sleeping(&self) {
        self.until_sessions("wait_event = 'PgSleep'", 1).await;
    }

    /// Returns once the signal is sent, without waiting for the sessions to end.
    pub async fn kill_sessions(&self) {
        let sql = "select pg_terminate_backend(pid) from pg_stat_activity \
                   where application_name = $1";
        let killed = self
            .witness
            .execute(sql, &[&self.db.application_name()])
            .await;
        assert!(killed.unwrap() > 0);
    }

    /// No lease is out, the next borrower commits nothing, and exactly these rows are there.
    pub async fn assert_at_rest(&self, rows: &[i32]) {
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
