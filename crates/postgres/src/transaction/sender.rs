//! Sends a transaction's statements, so that none gets a cached statement that does not suit it.
//!
//! Any statement can change where names are looked up, through the search path, the role or a
//! temporary table. So the question "which schemas now?" follows it in the same round trip, and the
//! answer picks the next statement from the cache.
//!
//! Another process can change a table too. The first statement takes that risk, since the
//! transaction can still start over. A later one that returns rows is parsed again as it runs.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use futures_util::future::OptionFuture;
use tokio::{sync, time::timeout};

use crate::{
    Error, SqlState, TransactionOptions,
    pool::{Connection, Entry, Failure, Restart, lock},
    sql::{Class, Effects, Kind, Reply, Request},
};

/// `None` while the session has temporary objects, which the cache cannot tell apart.
type Schemas = Option<String>;

pub(super) struct Sender {
    pub connection: Arc<Connection>,
    options: TransactionOptions,
    progress: Mutex<Progress>,
    /// Held by the first statement for as long as it may start the transaction over.
    first: sync::Mutex<()>,
    has_restarted: AtomicBool,
}

#[derive(Default)]
struct Progress {
    started: u64,
    finished: u64,
    /// As the latest statement left them, if it asked and no other ran beside it.
    schemas: Option<Schemas>,
    latest: Option<Arc<Entry>>,
    /// Until a query has run, asking for the schemas would take the transaction's snapshot early:
    /// before a `LOCK` or a `SET TRANSACTION`, say.
    has_snapshot: bool,
}

/// One statement's place among the others.
struct Turn {
    number: u64,
    schemas: Option<Schemas>,
    may_ask: bool,
}

impl Sender {
    pub fn new(connection: Arc<Connection>, options: TransactionOptions) -> Self {
        let schemas = Some(Some(connection.initial_schemas.clone()));
        Self {
            connection,
            options,
            progress: Mutex::new(Progress {
                schemas,
                ..Progress::default()
            }),
            first: sync::Mutex::new(()),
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
        let mut turn = lock(&self.progress).start(effects.class);
        let outcome = async {
            self.wait_for_first(&mut turn).await?;
            self.connection.expect(effects);
            match request.kind {
                Kind::Batch => {
                    let script = self.connection.run_script(request.sql, completed);
                    let (outcome, asked) = self.then_ask(script, &turn, true).await;
                    outcome.and(asked).map(|()| Reply::default())
                }
                Kind::Prepared { keep_rows } => {
                    let reply = self
                        .statement(request, effects.class, keep_rows, turn)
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

    /// Call when the body has ended.
    pub fn end(&self) {
        if let Some(latest) = lock(&self.progress).latest.take() {
            latest.ended_transaction.store(true, SeqCst);
        }
    }

    async fn statement(
        &self,
        request: &Request<'_>,
        class: Class,
        keep_rows: usize,
        mut turn: Turn,
    ) -> Result<Reply, Error> {
        let connection = &self.connection;
        let schemas = match turn.schemas.take() {
            _ if class == Class::Indirect => None,
            _ if class == Class::Control => Some(connection.initial_schemas.clone()),
            Some(known) => known,
            None => connection.schemas().await?,
        };
        let mut restart = match (turn.number, class) {
            (1, Class::Query) => Restart::Possible,
            _ => Restart::Impossible,
        };
        let mut _first = None;
        loop {
            let prepared = connection.prepare(request.sql, class, schemas.as_deref(), restart);
            let prepared = prepared.await?;
            if restart == Restart::Possible && prepared.is_cached {
                _first = self.first.try_lock().ok();
            }
            // A statement that has always been the last of its transaction need not ask.
            let entry = &prepared.entry;
            let asks = entry.was_followed.load(SeqCst) || !entry.ended_transaction.load(SeqCst);
            lock(&self.progress).latest = Some(Arc::clone(entry));

            let run = connection.run(&prepared, request, keep_rows);
            let (outcome, asked) = self.then_ask(run, &turn, asks).await;
            let Failure { error, is_stale } = match outcome {
                Ok(reply) => return asked.map(|()| reply),
                Err(failure) => failure,
            };
            match error.code() {
                // The value never left the client, so only the question can have done harm.
                None if !error.is_unanswered() && asked.is_err() => return asked.and(Err(error)),
                None if is_stale => {}
                Some(_) if is_stale && restart == Restart::Possible => self.start_over().await?,
                _ => return Err(error),
            }
            restart = Restart::Impossible;
        }
    }

    /// Runs `request`, and asks for the schemas in the same round trip if that is of use.
    async fn then_ask<F: Future>(
        &self,
        request: F,
        turn: &Turn,
        asks: bool,
    ) -> (F::Output, Result<(), Error>) {
        let question = (asks && turn.may_ask).then(|| self.connection.schemas());
        let (outcome, answer) = self
            .connection
            .pipeline(request, OptionFuture::from(question))
            .await;
        let asked = answer.transpose().map(|schemas| {
            let mut progress = lock(&self.progress);
            progress.schemas = schemas.filter(|_| progress.started == turn.number);
        });
        (outcome, asked)
    }

    async fn start_over(&self) -> Result<(), Error> {
        self.has_restarted.store(true, SeqCst);
        let sql = format!("ROLLBACK; {}", self.options.begin_sql());
        let outcome = self.connection.command(&sql).await;
        // With no transaction open, a later statement would commit on its own.
        outcome.inspect_err(|_| self.connection.close())
    }

    /// Holds a `join!` branch back until the first statement can no longer start over.
    async fn wait_for_first(&self, turn: &mut Turn) -> Result<(), Error> {
        if self.first.try_lock().is_ok() {
            return Ok(());
        }
        // Nobody may be polling that statement, so ask the server whether it went through.
        match self.connection.schemas().await {
            Ok(schemas) if !self.has_restarted.load(SeqCst) => turn.schemas = Some(schemas),
            Err(error) if error.code() != Some(&SqlState::IN_FAILED_SQL_TRANSACTION) => {
                return Err(error);
            }
            _ => {
                let limit = self.connection.statement_timeout;
                drop(
                    timeout(limit, self.first.lock())
                        .await
                        .map_err(|_| Error::TimedOut(limit))?,
                );
            }
        }
        Ok(())
    }
}

impl Progress {
    fn start(&mut self, class: Class) -> Turn {
        let is_alone = self.started == self.finished;
        self.started += 1;
        self.has_snapshot |= class == Class::Query;
        if let Some(latest) = self.latest.take() {
            latest.was_followed.store(true, SeqCst);
        }
        Turn {
            number: self.started,
            schemas: self.schemas.take(),
            may_ask: is_alone && self.has_snapshot,
        }
    }
}
