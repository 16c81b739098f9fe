//! [`Database`], the public handle to a pool and its transactions.
//!
//! A statement goes to the task's transaction if there is one, and otherwise to [`autocommit`].
//! This folder may import every other module but `outbox`.

mod autocommit;
mod builder;
mod copy;
mod row_stream;

use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use crate::connect::ConnectOptions;
use crate::error::Error;
use crate::holder::Holder;
use crate::pool::Pool;
use crate::sql::{Reply, Request, RequestKind};
use crate::transaction::{self, Transaction};
use crate::transaction_options::{RetryOptions, TransactionOptions};

pub use builder::{BuildError, DatabaseBuilder};
pub use copy::{CopyIn, CopyInRows, CopyOut};
pub use row_stream::RowStream;

/// A pool of connections, and the transactions that tasks hold on it. Clones share both.
///
/// A statement runs in the transaction of the task that first polls it. With none, it takes a
/// connection for itself and commits at once. Any number of runtimes may share one `Database`.
#[derive(Clone)]
pub struct Database {
    pool: Arc<Pool>,
}

impl Database {
    /// Starts from the defaults, in which every wait is finite.
    pub fn builder(options: ConnectOptions) -> DatabaseBuilder {
        DatabaseBuilder::new(options)
    }

    fn new(pool: Pool) -> Self {
        let pool = Arc::new(pool);
        Self { pool }
    }

    /// Runs `body` in a transaction, which commits if `body` returns `Ok`, and rolls back if it
    /// fails, panics or is dropped. `Ok` means committed.
    ///
    /// If the task already has a transaction, `body` joins it instead: the commit is then left to
    /// the outer one, which a failure here dooms.
    #[track_caller]
    pub fn transaction<T, E: From<Error>>(
        &self,
        body: impl Future<Output = Result<T, E>>,
    ) -> impl Future<Output = Result<T, E>> {
        self.transaction_with(TransactionOptions::new(), body)
    }

    /// Like [`transaction`](Self::transaction), with options.
    #[track_caller]
    pub fn transaction_with<T, E: From<Error>>(
        &self,
        options: TransactionOptions,
        body: impl Future<Output = Result<T, E>>,
    ) -> impl Future<Output = Result<T, E>> {
        // Boxed, or each level of nesting would multiply the size of the future.
        transaction::run(&self.pool, options, Location::caller(), Box::pin(body))
    }

    /// Like [`transaction_with`](Self::transaction_with), but after a serialization failure or a
    /// deadlock it rolls back, returns the connection, waits, and calls `body` again. It does so
    /// whatever error the body made of the failure, and never after [`Error::CommitUnknown`].
    ///
    /// If the task already has a transaction, `body` joins it and runs once: only the outermost
    /// transaction can start over. Pass `|| async { … }`, and leave effects outside the database to
    /// [`after_commit`](Self::after_commit), whose hooks run only for the attempt that commits.
    #[track_caller]
    pub fn transaction_with_retry<T, E: From<Error>, F: Future<Output = Result<T, E>>>(
        &self,
        options: impl Into<RetryOptions>,
        body: impl FnMut() -> F,
    ) -> impl Future<Output = Result<T, E>> {
        transaction::run_with_retry(&self.pool, options.into(), Location::caller(), body)
    }

    /// Runs `body` in a savepoint of the task's transaction, or in a new transaction if it has none.
    ///
    /// Whatever would roll a transaction back undoes only the body's work and hooks, and the outer
    /// transaction can still commit. The exceptions doom that one too: a serialization failure or a
    /// deadlock, a lost connection, a panic, and dropping this future.
    ///
    /// The statements and nested transactions of other `join!` branches wait until it has ended.
    #[track_caller]
    pub fn nested<T, E: From<Error>>(
        &self,
        body: impl Future<Output = Result<T, E>>,
    ) -> impl Future<Output = Result<T, E>> {
        transaction::run_nested(&self.pool, Location::caller(), Box::pin(body))
    }

    /// Runs `work` with `limit` in place of the pool's statement timeout, for each of its statements
    /// on this database. It may be longer or shorter, but a transaction's `COMMIT` never gets less.
    pub fn with_statement_timeout<T, E: From<Error>>(
        &self,
        limit: Duration,
        work: impl Future<Output = Result<T, E>>,
    ) -> impl Future<Output = Result<T, E>> {
        transaction::with_statement_timeout(&self.pool, limit, Box::pin(work))
    }

    /// Runs one statement, and returns the number of rows that it affected.
    #[track_caller]
    pub fn execute<'a>(
        &'a self,
        sql: &'a str,
        params: &'a [&'a (dyn ToSql + Sync)],
    ) -> impl Future<Output = Result<u64, Error>> + Send {
        let request = Request::new(sql, params, RequestKind::Prepared { keep_rows: 0 });
        async move { Ok(self.send(request).await?.affected) }
    }

    /// Runs one statement, and returns all of its rows.
    #[track_caller]
    pub fn query<'a>(
        &'a self,
        sql: &'a str,
        params: &'a [&'a (dyn ToSql + Sync)],
    ) -> impl Future<Output = Result<Vec<Row>, Error>> + Send {
        let keep_rows = usize::MAX;
        let request = Request::new(sql, params, RequestKind::Prepared { keep_rows });
        async move { Ok(self.send(request).await?.rows) }
    }

    /// Runs one statement, which must return exactly one row.
    #[track_caller]
    pub fn query_one<'a>(
        &'a self,
        sql: &'a str,
        params: &'a [&'a (dyn ToSql + Sync)],
    ) -> impl Future<Output = Result<Row, Error>> + Send {
        let request = Request::new(sql, params, RequestKind::Prepared { keep_rows: 1 });
        async move {
            self.send(request)
                .await?
                .only_row()?
                .ok_or(Error::RowCount(0))
        }
    }

    /// Runs one statement, which must return at most one row.
    #[track_caller]
    pub fn query_opt<'a>(
        &'a self,
        sql: &'a str,
        params: &'a [&'a (dyn ToSql + Sync)],
    ) -> impl Future<Output = Result<Option<Row>, Error>> + Send {
        let request = Request::new(sql, params, RequestKind::Prepared { keep_rows: 1 });
        async move { self.send(request).await?.only_row() }
    }

    /// Runs statements separated by semicolons, without parameters.
    ///
    /// Outside a transaction, the script may hold whole `BEGIN` … `COMMIT` blocks. One that it
    /// leaves open is rolled back, and is an error.
    #[track_caller]
    pub fn batch_execute(&self, sql: &str) -> impl Future<Output = Result<(), Error>> + Send {
        let request = Request::new(sql, &[], RequestKind::Batch);
        async move { self.send(request).await.map(drop) }
    }

    /// Like [`query_one`](Self::query_one), for SQL whose columns never change. The statement can
    /// then stay prepared wherever it stands in a transaction.
    pub(crate) async fn query_fixed_row(
        &self,
        sql: &str,
        params: &[&(dyn ToSql + Sync)],
    ) -> Result<Row, Error> {
        let mut request = Request::new(sql, params, RequestKind::Prepared { keep_rows: 1 });
        request.has_fixed_columns = true;
        let row = self.send(request).await?.only_row()?;
        row.ok_or(Error::RowCount(0))
    }

    /// Has a `NOTIFY` statement run once the task's transaction has ended.
    pub(crate) fn notify_after_commit(&self, statement: String) -> Result<(), Error> {
        self.current()?.notify_after_commit(statement)
    }

    #[cfg(feature = "metrics")]
    pub(crate) fn metrics(&self) -> Option<(bounded_executor::Metrics, Arc<str>)> {
        let (metrics, name) = self.pool.metrics()?;
        Some((metrics.clone(), Arc::clone(name)))
    }

    async fn send(&self, request: Request<'_>) -> Result<Reply, Error> {
        let request = self.with_timeout(request);
        match transaction::current(&self.pool) {
            Some(transaction) => transaction.send(&request).await,
            // Boxed to keep the future of every statement small.
            None => Box::pin(autocommit::send(&self.pool, &request)).await,
        }
    }

    fn with_timeout<'a>(&self, request: Request<'a>) -> Request<'a> {
        let timeout = transaction::statement_timeout(&self.pool);
        Request { timeout, ..request }
    }

    /// Whether the current task has a transaction on this database. False outside any task.
    pub fn in_transaction(&self) -> bool {
        self.current().is_ok_and(|current| current.is_open())
    }

    /// Makes the task's transaction roll back at its end, with [`Error::RollbackOnly`]. Inside
    /// [`nested`](Self::nested), only that rolls back.
    #[track_caller]
    pub fn set_rollback_only(&self) -> Result<(), Error> {
        self.current()?.set_rollback_only(Location::caller())
    }

    /// Runs `hook` once the task's transaction has committed and its connection is back.
    ///
    /// Hooks run in order, outside any transaction on this database, before `transaction` returns.
    /// A panic in one is logged and stops no other. They are not durable: none runs after an
    /// unknown outcome, and dropping the transaction's future drops those that are left.
    /// A nested transaction that fails drops its hooks, and so does `ROLLBACK TO`.
    pub fn after_commit(
        &self,
        hook: impl Future<Output = ()> + Send + 'static,
    ) -> Result<(), Error> {
        self.current()?.after_commit(Box::pin(hook))
    }

    fn current(&self) -> Result<Transaction, Error> {
        transaction::current(&self.pool).ok_or(Error::NoTransaction)
    }

    /// The exact number of connections that are lent out.
    pub fn leases(&self) -> usize {
        self.pool.holders.count()
    }

    /// Who holds those connections, oldest first.
    pub fn holders(&self) -> Vec<Holder> {
        self.pool.holders.list()
    }

    /// The name of the pool's connections in `pg_stat_activity`: unique, unless the options gave one.
    pub fn application_name(&self) -> &str {
        let name = self.connect_options().given_application_name();
        name.unwrap_or_default()
    }

    /// The pool's options, application name included, for a connection outside it.
    pub fn connect_options(&self) -> &ConnectOptions {
        self.pool.options()
    }

    /// Closes idle connections, and fails every wait for one, now and later.
    ///
    /// A transaction that has begun runs to its end, and its connection closes then.
    pub fn close(&self) {
        self.pool.close();
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Database")
            .field("options", self.connect_options())
            .field("leases", &self.leases())
            .finish_non_exhaustive()
    }
}
