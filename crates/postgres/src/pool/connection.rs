//! One of the pool's connections, and the requests that the library itself makes on it.

use std::collections::BTreeSet;
use std::mem;
use std::pin::pin;
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use futures_util::future::join;
use tokio::time::timeout;
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;

use super::Settings;
use super::cache::{SchemaVersion, StatementCache};
use super::io_task::IoTask;
use super::session::Session;
use crate::connect::CancelSender;
use crate::driver::first_value;
use crate::error::Error;
use crate::sync::lock;

/// The first request on a lease, which proves the connection alive and is safe to repeat on another.
#[derive(Clone, Copy)]
pub(crate) enum FirstRequest<'a> {
    Ping,
    Begin(&'a str),
}

/// A connection in the pool. Every request on it has a timeout.
pub(crate) struct Connection {
    pub(super) client: Client,
    pub(super) io: IoTask,
    pub(super) session: Session,
    pub(super) cache: Mutex<StatementCache>,
    pub statement_timeout: Duration,
    /// The schemas in which names are looked up when a lease starts.
    pub initial_schemas: String,
    pub(super) cancel_sender: CancelSender,
    wants_writable: bool,
    was_read_only: bool,
    /// Requests in flight. One that was dropped, timed out or cut off is never subtracted, so that
    /// the connection counts as busy and is not lent again. Only `recover_with` clears the count.
    pub(super) unanswered: AtomicUsize,
    is_retired: AtomicBool,
    /// `NOTIFY` statements for the next reset.
    notifications: Mutex<BTreeSet<String>>,
}

impl Connection {
    pub(super) async fn connect(
        settings: &Settings,
        version: &SchemaVersion,
    ) -> Result<Self, Error> {
        let (client, io, cancel_sender) = settings.options.handshake().await?;
        let io = IoTask::spawn(io);
        let limit = settings.short_timeout();
        let opened = timeout(limit, Session::open(&client, &io)).await;
        let (session, initial_schemas) = opened.map_err(|_| Error::TimedOut(limit))??;
        Ok(Self {
            was_read_only: is_read_only(&io),
            client,
            io,
            session,
            cache: Mutex::new(StatementCache::new(version)),
            statement_timeout: settings.statement_timeout,
            initial_schemas,
            cancel_sender,
            wants_writable: settings.options.wants_writable(),
            unanswered: AtomicUsize::new(0),
            is_retired: AtomicBool::new(false),
            notifications: Mutex::default(),
        })
    }

    pub fn is_usable(&self) -> bool {
        !self.client.is_closed() && !self.is_busy()
    }

    /// Whether a pooler may give each transaction another session.
    pub fn is_behind_pooler(&self) -> bool {
        matches!(self.session, Session::BehindPooler { .. })
    }

    /// Whether the server may still be running a statement.
    pub fn is_busy(&self) -> bool {
        self.unanswered.load(SeqCst) > 0
    }

    /// Has the connection closed when its lease ends.
    pub(super) fn retire(&self) {
        self.is_retired.store(true, SeqCst);
    }

    pub(super) fn is_retired(&self) -> bool {
        self.is_retired.load(SeqCst)
    }

    /// Whether the server has been demoted or promoted since it was chosen, as of its last answer.
    pub(super) fn has_changed_role(&self) -> bool {
        is_read_only(&self.io) != self.was_read_only
    }

    /// The session's `standard_conforming_strings`, as of its last answer.
    pub fn has_standard_strings(&self) -> bool {
        let value = self.io.parameter("standard_conforming_strings");
        value.is_none_or(|value| value == "on")
    }

    /// Sends a lease's first request, and waits for the answer. `BEGIN` is not pipelined with the
    /// caller's first statement: if it failed, that statement would commit on its own.
    pub(super) async fn send_first(
        &self,
        first_request: FirstRequest<'_>,
        limit: Duration,
    ) -> Result<(), Error> {
        match first_request {
            FirstRequest::Ping => {
                self.request_within(limit, self.client.check_connection())
                    .await
            }
            FirstRequest::Begin(sql) => {
                self.request_within(limit, self.client.batch_execute(sql))
                    .await
            }
        }
    }

    /// Runs the library's own SQL, such as `COMMIT`.
    pub async fn command(&self, sql: &str) -> Result<(), Error> {
        self.command_within(self.statement_timeout, sql).await
    }

    pub async fn command_within(&self, limit: Duration, sql: &str) -> Result<(), Error> {
        self.request_within(limit, self.client.batch_execute(sql))
            .await
    }

    /// The caller's own statement timeout, or else the pool's.
    pub fn limit(&self, own: Option<Duration>) -> Duration {
        own.unwrap_or(self.statement_timeout)
    }

    /// For a `COPY`, whose requests go through [`request_within`](Self::request_within).
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Counts a `COPY` as unanswered until it has succeeded. After one that failed, the server may
    /// send an answer too many, which the driver would take for that of the next request.
    pub fn start_copy(&self) {
        self.unanswered.fetch_add(1, SeqCst);
    }

    pub fn finish_copy(&self) {
        self.unanswered.fetch_sub(1, SeqCst);
    }

    /// Closes those of the library's cursors that still exist: a rollback may have removed some.
    pub async fn close_cursors(&self, names: &[String], limit: Duration) -> Result<(), Error> {
        let sql = "SELECT pg_catalog.string_agg(pg_catalog.format('CLOSE %I', name), ';') \
                   FROM pg_catalog.pg_cursor() WHERE name = ANY ($1)";
        let work = async {
            let params = [(&names as _, Type::TEXT_ARRAY)];
            let row = self.client.query_typed_one(sql, &params).await?;
            let close: Option<&str> = row.try_get(0)?;
            self.client.batch_execute(close.unwrap_or_default()).await
        };
        self.request_within(limit, work).await
    }

    /// Runs two requests in one round trip. Each future must send its request when first polled.
    pub async fn pipeline<A: Future, B: Future>(
        &self,
        first: A,
        second: B,
    ) -> (A::Output, B::Output) {
        self.io.in_one_write(pin!(join(first, second))).await
    }

    /// The schemas in which names are looked up now. `None` if the session has temporary objects.
    pub async fn schemas(&self, limit: Duration) -> Result<Option<String>, Error> {
        let work = self.session.schemas(&self.client);
        self.request_within(limit, work).await
    }

    /// Says whether a transaction was open, and rolls it back unless it had failed already.
    ///
    /// It asks the server, since the driver hides the status that comes with every answer.
    pub async fn roll_back_if_open(&self, limit: Duration) -> Result<bool, Error> {
        // `now()` is when the transaction began, so it equals the statement's time only if this
        // very request began it. `START TRANSACTION` keeps `ROLLBACK` from logging a warning when
        // none was open.
        let sql = "START TRANSACTION; \
                   SELECT pg_catalog.now() <> pg_catalog.statement_timestamp(); ROLLBACK";
        let work = self.client.simple_query(sql);
        match self.request_within(limit, work).await {
            Ok(answer) => Ok(first_value(&answer) == Some("t")),
            Err(error) if error.code() == Some(&SqlState::IN_FAILED_SQL_TRANSACTION) => Ok(true),
            Err(error) => Err(error),
        }
    }

    /// Sends a `NOTIFY` right behind the lease's last request, at no extra round trip. Inside the
    /// transaction it would hold a server-wide lock until the commit is on disk, so that all commits
    /// that notify would take turns. It goes out after a rollback too, which only wakes a listener.
    pub fn notify_with_reset(&self, statement: String) {
        lock(&self.notifications).insert(statement);
    }

    /// Undoes what the borrower did to the session. True if the connection can be lent again.
    pub(super) async fn reset(&self) -> Result<bool, tokio_postgres::Error> {
        let cached = lock(&self.cache).len();
        let notifications = mem::take(&mut *lock(&self.notifications));
        self.session
            .reset(&self.client, cached, notifications)
            .await
    }

    /// Awaits `work` for at most `limit`, and keeps count of unanswered requests.
    pub async fn request_within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, Error> {
        self.unanswered.fetch_add(1, SeqCst);
        let outcome = match timeout(limit, work).await {
            Ok(outcome) => outcome.map_err(Error::from),
            Err(_) => Err(Error::TimedOut(limit)),
        };
        if !outcome.as_ref().is_err_and(Error::is_unanswered) {
            self.unanswered.fetch_sub(1, SeqCst);
        }
        // A proxy may not report that its server was demoted. A refused write shows it too.
        let code = outcome.as_ref().err().and_then(Error::code);
        if self.wants_writable && code == Some(&SqlState::READ_ONLY_SQL_TRANSACTION) {
            self.retire();
        }
        outcome
    }

    /// Closes the socket, even if a stray future still refers to this connection.
    pub fn close(&self) {
        self.io.close();
    }
}

fn is_read_only(io: &IoTask) -> bool {
    let is_on = |name| io.parameter(name).is_some_and(|value| value == "on");
    is_on("in_hot_standby") || is_on("default_transaction_read_only")
}
