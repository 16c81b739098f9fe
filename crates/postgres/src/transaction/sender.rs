//! Sends a transaction's statements, and keeps them from using a stale prepared statement.
//!
//! Any statement can change where names are looked up, through the search path, the role or a
//! temporary table. So each is followed, in the same round trip, by a query for the current
//! schemas. Its answer is the key under which the next statement is looked up in the cache.
//!
//! Another process can change a table too, and the server then rejects the cached statement and
//! aborts the transaction. For the first statement that is harmless: the transaction restarts. A
//! later one that returns rows is parsed again as it runs, so that it cannot be stale.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::sync;
use tokio::time::timeout;
use tokio_postgres::error::SqlState;

use crate::error::Error;
use crate::pool::{CachedStatement, Connection, Restart, StatementFailure};
use crate::sql::{Effects, Reply, Request, RequestKind, StatementClass};
use crate::sync::lock;
use crate::transaction_options::TransactionOptions;

/// `None` while the session has temporary objects, which the cache cannot tell apart.
type Schemas = Option<String>;

pub(super) struct StatementSender {
    pub connection: Arc<Connection>,
    options: TransactionOptions,
    progress: Mutex<Progress>,
    /// Held by the first statement for as long as it may start the transaction over.
    restart_lock: sync::Mutex<()>,
    has_restarted: AtomicBool,
}

#[derive(Default)]
struct Progress {
    started: u64,
    finished: u64,
    /// The schemas after the latest statement. `None` if they are unknown, because it did not query
    /// them or another statement ran at the same time.
    schemas: Option<Schemas>,
    /// The latest prepared statement, which is told whether another follows it.
    latest: Option<Arc<CachedStatement>>,
    /// Until a query has run, asking for the schemas would take the transaction's snapshot early:
    /// before a `LOCK` or a `SET TRANSACTION`, say.
    has_snapshot: bool,
    cursors: u64,
    /// The cursors of row streams that have ended or were dropped.
    abandoned_cursors: Vec<String>,
}

/// What a nested transaction does with its savepoint.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SavepointStep {
    Create,
    Release,
    /// Rolls back to it, and releases it too.
    RollBack,
}

/// Where a statement stands in its transaction, and what is known when it starts.
struct Position {
    number: u64,
    schemas: Option<Schemas>,
    may_query_schemas: bool,
    /// The timeout of its requests, and of those that wait behind them.
    limit: Duration,
}

impl StatementSender {
    pub fn new(connection: Arc<Connection>, options: TransactionOptions) -> Self {
        let schemas = Some(Some(connection.initial_schemas.clone()));
        Self {
            connection,
            options,
            progress: Mutex::new(Progress {
                schemas,
                ..Progress::default()
            }),
            restart_lock: sync::Mutex::new(()),
            has_restarted: AtomicBool::new(false),
        }
    }

    /// Counts in `completed` the statements of the request that succeeded.
    pub async fn send(
        &self,
        request: &Request<'_>,
        effects: &Effects,
        completed: &mut usize,
    ) -> Result<Reply, Error> {
        let limit = self.connection.limit(request.timeout);
        let mut position = lock(&self.progress).start(effects.class, limit);
        let outcome = async {
            self.wait_for_first(&mut position).await?;
            // A savepoint command may be what repairs the transaction, so nothing precedes it.
            if effects.savepoints.is_empty() {
                self.close_abandoned_cursors(limit).await?;
            }
            self.connection.note_effects(effects);
            match request.kind {
                RequestKind::Batch => {
                    let script = self.connection.run_script(request, completed);
                    let (outcome, schemas_outcome) =
                        self.with_schemas_query(script, &position, true).await;
                    outcome.and(schemas_outcome).map(|()| Reply::default())
                }
                RequestKind::Prepared { keep_rows } => {
                    let reply = self
                        .statement(request, effects.class, keep_rows, position)
                        .await?;
                    *completed = 1;
                    Ok(reply)
                }
            }
        };
        let outcome = outcome.await;
        lock(&self.progress).finished += 1;
        outcome
    }

    /// How many statements have started.
    pub fn started(&self) -> u64 {
        lock(&self.progress).started
    }

    /// Call only while no other statement is under way.
    pub async fn savepoint(&self, step: SavepointStep, name: &str) -> Result<(), Error> {
        let connection = &self.connection;
        let limit = connection.statement_timeout;
        let position = lock(&self.progress).start(StatementClass::NoSnapshot, limit);
        let sql = match step {
            SavepointStep::Create => format!("SAVEPOINT {name}"),
            SavepointStep::Release => format!("RELEASE {name}"),
            SavepointStep::RollBack => format!("ROLLBACK TO {name}; RELEASE {name}"),
        };
        let outcome = if step == SavepointStep::RollBack && connection.is_busy() {
            connection.recover_with(&sql).await
        } else {
            connection.command(&sql).await
        };
        let mut progress = lock(&self.progress);
        progress.finished = progress.started;
        // Only a rollback can change the search path.
        progress.schemas = position.schemas.filter(|_| step != SavepointStep::RollBack);
        outcome
    }

    /// Call only while no other statement is under way.
    pub fn start_copy(&self) {
        lock(&self.progress).start(StatementClass::Query, Duration::MAX);
        self.connection.start_copy();
    }

    pub fn finish_copy(&self) {
        lock(&self.progress).finished += 1;
        self.connection.finish_copy();
    }

    pub fn next_cursor_name(&self) -> String {
        let mut progress = lock(&self.progress);
        progress.cursors += 1;
        format!("task_postgres_cursor_{}", progress.cursors)
    }

    pub fn abandon_cursor(&self, name: String) {
        lock(&self.progress).abandoned_cursors.push(name);
    }

    /// An open cursor takes memory on the server, and keeps its tables from being altered.
    async fn close_abandoned_cursors(&self, limit: Duration) -> Result<(), Error> {
        let names = std::mem::take(&mut lock(&self.progress).abandoned_cursors);
        if names.is_empty() {
            return Ok(());
        }
        let outcome = Box::pin(self.connection.close_cursors(&names, limit)).await;
        outcome.inspect_err(|_| lock(&self.progress).abandoned_cursors.extend(names))
    }

    /// Call when the body has ended.
    pub fn end(&self) {
        if let Some(latest) = lock(&self.progress).latest.take() {
            latest.ended_transaction.store(true, SeqCst);
        }
    }

    async fn statement(
        &self,
        request: &Request<'_>,
        class: StatementClass,
        keep_rows: usize,
        mut position: Position,
    ) -> Result<Reply, Error> {
        let connection = &self.connection;
        let schemas = match position.schemas.take() {
            _ if class == StatementClass::Indirect => None,
            _ if class == StatementClass::NoSnapshot => Some(connection.initial_schemas.clone()),
            Some(known) => known,
            None => connection.schemas(position.limit).await?,
        };
        let mut restart = match (position.number, class) {
            (1, StatementClass::Query) => Restart::Possible,
            _ => Restart::Impossible,
        };
        let mut _restart_guard = None;
        loop {
            let prepared = connection.prepare(request, class, schemas.as_deref(), restart);
            let prepared = prepared.await?;
            if restart == Restart::Possible && prepared.is_cached {
                _restart_guard = self.restart_lock.try_lock().ok();
            }
            // If this statement has always been the last of its transaction, no statement is likely
            // to need the schemas after it, so that query is saved.
            let cached = &prepared.cached;
            let wants_schemas =
                cached.was_followed.load(SeqCst) || !cached.ended_transaction.load(SeqCst);
            lock(&self.progress).latest = Some(Arc::clone(cached));

            let run = connection.run(&prepared, request, keep_rows);
            let (outcome, schemas_outcome) =
                self.with_schemas_query(run, &position, wants_schemas).await;
            let StatementFailure { error, is_stale } = match outcome {
                Ok(reply) => return schemas_outcome.map(|()| reply),
                Err(failure) => failure,
            };
            match error.code() {
                // The client refused a value, so the statement was never sent. But the schemas
                // query was, and its failure matters more.
                None if !error.is_unanswered() && schemas_outcome.is_err() => {
                    return schemas_outcome.and(Err(error));
                }
                None if is_stale => {}
                Some(_) if is_stale && restart == Restart::Possible => self.restart().await?,
                _ => return Err(error),
            }
            restart = Restart::Impossible;
        }
    }

    /// Runs `request`, followed in the same round trip by the schemas query if that is wanted and
    /// allowed. Returns the outcomes of both.
    async fn with_schemas_query<F: Future>(
        &self,
        request: F,
        position: &Position,
        wants_schemas: bool,
    ) -> (F::Output, Result<(), Error>) {
        let query = (wants_schemas && position.may_query_schemas)
            .then(|| self.connection.schemas(position.limit));
        let (outcome, answer) = self
            .connection
            .pipeline(request, OptionFuture::from(query))
            .await;
        let schemas_outcome = answer.transpose().map(|schemas| {
            let mut progress = lock(&self.progress);
            progress.schemas = schemas.filter(|_| progress.started == position.number);
        });
        (outcome, schemas_outcome)
    }

    async fn restart(&self) -> Result<(), Error> {
        self.has_restarted.store(true, SeqCst);
        let sql = format!("ROLLBACK; {}", self.options.begin_sql());
        let outcome = self.connection.command(&sql).await;
        // With no transaction open, a later statement would commit on its own.
        outcome.inspect_err(|_| self.connection.close())
    }

    /// Makes another branch's statement wait until the first statement can no longer restart the
    /// transaction, as the restart would roll it back.
    async fn wait_for_first(&self, position: &mut Position) -> Result<(), Error> {
        if self.restart_lock.try_lock().is_ok() {
            return Ok(());
        }
        // The first statement's future may not be polled while we wait, so waiting for the lock
        // could hang. Ask the server instead: a query fails if that statement aborted the
        // transaction.
        match self.connection.schemas(position.limit).await {
            Ok(schemas) if !self.has_restarted.load(SeqCst) => position.schemas = Some(schemas),
            Err(error) if error.code() != Some(&SqlState::IN_FAILED_SQL_TRANSACTION) => {
                return Err(error);
            }
            _ => {
                let limit = position.limit;
                drop(
                    timeout(limit, self.restart_lock.lock())
                        .await
                        .map_err(|_| Error::TimedOut(limit))?,
                );
            }
        }
        Ok(())
    }
}

impl Progress {
    fn start(&mut self, class: StatementClass, limit: Duration) -> Position {
        let is_alone = self.started == self.finished;
        self.started += 1;
        self.has_snapshot |= class == StatementClass::Query;
        if let Some(latest) = self.latest.take() {
            latest.was_followed.store(true, SeqCst);
        }
        Position {
            number: self.started,
            schemas: self.schemas.take(),
            may_query_schemas: is_alone && self.has_snapshot,
            limit,
        }
    }
}
