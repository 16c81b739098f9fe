use std::{
    pin::pin,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    time::Duration,
};

use deadpool_postgres::{ClientWrapper, RecyclingMethod};
use futures_util::TryStreamExt;
use tokio::{runtime::Handle, task::AbortHandle, time::timeout};
use tokio_postgres::SimpleQueryMessage;

use super::{Manager, Opening, cache::CachePolicy};
use crate::{
    ConnectError, Error, SqlState,
    connect::{Canceller, drive},
    sql::{Effects, Kind, Reply, Request},
};

/// How long to wait after each request to cancel, in milliseconds.
const CANCEL_WAITS: [u64; 5] = [5, 25, 100, 400, 1500];

/// A pooled connection, on which every request has a deadline.
pub(crate) struct Connection {
    client: ClientWrapper,
    driver: AbortHandle,
    runtime: Handle,
    canceller: Canceller,
    statement_timeout: Duration,
    cache: CachePolicy,
    /// Requests under way, plus those that were dropped, timed out or cut off: these never leave.
    unanswered: AtomicUsize,
    session_changed: AtomicBool,
    prepared_changed: AtomicBool,
}

impl Connection {
    pub(super) async fn connect(manager: &Manager) -> Result<Self, ConnectError> {
        let (client, driver, canceller) = manager.options.handshake().await?;
        let runtime = Handle::current();
        let driver = runtime.spawn(drive(driver));
        Ok(Self {
            driver: driver.abort_handle(),
            client: ClientWrapper::new(client, driver),
            runtime,
            canceller,
            statement_timeout: manager.statement_timeout,
            cache: CachePolicy::new(&manager.schema),
            unanswered: AtomicUsize::new(0),
            session_changed: AtomicBool::new(false),
            prepared_changed: AtomicBool::new(false),
        })
    }

    pub fn is_usable(&self) -> bool {
        !self.client.is_closed() && self.unanswered.load(SeqCst) == 0
    }

    /// Whether the server may still be running a statement.
    pub(super) fn is_busy(&self) -> bool {
        self.unanswered.load(SeqCst) > 0
    }

    pub(super) fn runtime(&self) -> &Handle {
        &self.runtime
    }

    /// BEGIN is never pipelined: if it failed, the statement behind it would commit on its own.
    pub(super) async fn open(&self, opening: Opening<'_>, limit: Duration) -> Result<(), Error> {
        let limit = limit.min(self.statement_timeout);
        match opening {
            Opening::Ping => self.exchange(limit, self.client.check_connection()).await,
            Opening::Begin(sql) => self.exchange(limit, self.client.batch_execute(sql)).await,
        }
    }

    /// Runs SQL of our own.
    pub async fn command(&self, sql: &str) -> Result<(), Error> {
        let work = self.client.batch_execute(sql);
        self.exchange(self.statement_timeout, work).await
    }

    /// Runs a caller's SQL.
    pub async fn send(&self, request: &Request<'_>, effects: Effects) -> Result<Reply, Error> {
        self.session_changed
            .fetch_or(effects.changes_session, SeqCst);
        self.prepared_changed
            .fetch_or(effects.changes_prepared, SeqCst);
        if effects.changes_schema {
            self.cache.note_schema_change();
        }
        let Kind::Prepared { keep_rows } = request.kind else {
            return self.command(request.sql).await.map(|()| Reply::default());
        };
        let work = self.run_prepared(request, keep_rows);
        let outcome = self.exchange(self.statement_timeout, work).await;
        if outcome.is_err() {
            // The statement may have gone stale: a table that it uses can have changed.
            self.client.statement_cache.remove(request.sql, &[]);
        }
        outcome
    }

    async fn run_prepared(
        &self,
        request: &Request<'_>,
        keep_rows: usize,
    ) -> Result<Reply, tokio_postgres::Error> {
        self.cache.trim(&self.client.statement_cache);
        let statement = self.client.prepare_cached(request.sql).await?;
        let rows = self.client.query_raw(&statement, request.params.to_vec());
        let mut rows = pin!(rows.await?);
        let mut reply = Reply::default();
        while let Some(row) = rows.try_next().await? {
            reply.returned += 1;
            if reply.rows.len() < keep_rows {
                reply.rows.push(row);
            }
        }
        reply.affected = rows.rows_affected().unwrap_or(0);
        Ok(reply)
    }

    /// Asks the server, since the driver hides the status that comes with every answer.
    pub async fn is_in_transaction(&self) -> Result<bool, Error> {
        // The two times agree only in the request that starts a transaction.
        let sql = "SELECT pg_catalog.now() <> pg_catalog.statement_timestamp()";
        let work = self.client.simple_query(sql);
        match self.exchange(self.statement_timeout, work).await {
            Ok(messages) => Ok(messages.iter().any(
                |message| matches!(message, SimpleQueryMessage::Row(row) if row.get(0) == Some("t")),
            )),
            Err(error) if error.code() == Some(&SqlState::IN_FAILED_SQL_TRANSACTION) => Ok(true),
            Err(error) => Err(error),
        }
    }

    /// Undoes what the borrower did to the session, and says whether another may have it.
    pub(super) async fn reset(&self) -> bool {
        self.cache.publish_schema_change();
        if !self.is_usable() || self.prepared_changed.load(SeqCst) {
            return false;
        }
        match RecyclingMethod::Clean.query() {
            Some(sql) if self.session_changed.swap(false, SeqCst) => {
                self.command(sql).await.is_ok()
            }
            _ => true,
        }
    }

    async fn exchange<T>(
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
        outcome
    }

    /// Stops the running statement, which closing alone would leave to finish with its locks held.
    ///
    /// The server ignores a request that overtakes its statement, hence the repeats. A late one
    /// can hit nobody else, because the connection is never lent again.
    pub(super) async fn cancel(&self) {
        let token = self.client.cancel_token();
        for wait in CANCEL_WAITS.map(Duration::from_millis) {
            let answer = timeout(wait, self.client.check_connection()).await;
            if matches!(answer, Ok(Ok(()))) {
                return;
            }
            // Best effort: a server that cannot be reached cannot be stopped.
            let request = self.canceller.cancel(&token);
            let sent = timeout(Duration::from_secs(2), request).await;
            // A cut connection gets one request, as its statement runs on but can never answer.
            if self.client.is_closed() || !matches!(sent, Ok(Ok(()))) {
                return;
            }
        }
    }

    /// Closes the socket, even if a stray future still refers to this connection.
    pub(super) fn close(&self) {
        self.driver.abort();
    }
}
