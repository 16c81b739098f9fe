//! The script as the caller of async code, with the transaction that it may have open.
//!
//! A transaction covers one future, but a script's covers many steps. So that future is a loop
//! which runs whatever the steps send to it. Each step polls it on the script's own thread.

use anyhow::{Context, Result, bail, ensure};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use task_postgres::{Database, Error};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};

use super::rows;

pub struct Caller {
    /// Present if the script has a step that needs it.
    pub db: Option<Database>,
    /// Dropping it rolls it back.
    transaction: Option<Transaction>,
}

struct Transaction {
    /// The transaction ends when this is dropped.
    steps: mpsc::UnboundedSender<LocalBoxFuture<'static, ()>>,
    future: LocalBoxFuture<'static, Result<(), Error>>,
}

impl Caller {
    /// Starts with no transaction and no rows.
    pub fn new(db: Option<Database>) -> Result<Self> {
        if let Some(db) = &db {
            block_on(rows::clear(db))?;
        }
        Ok(Self {
            db,
            transaction: None,
        })
    }

    /// Runs `work` on this thread, inside the transaction if one is open.
    pub fn run<T: 'static>(&mut self, work: impl Future<Output = T> + 'static) -> Result<T> {
        let Some(transaction) = &mut self.transaction else {
            return Ok(block_on(work));
        };
        let (send, output) = oneshot::channel();
        let step = work.map(|value| _ = send.send(value));
        let _ = transaction.steps.send(step.boxed_local());
        block_on(async {
            tokio::select! {
                value = output => Ok(value?),
                ended = &mut transaction.future => {
                    ended?;
                    bail!("the transaction ended early")
                }
            }
        })
    }

    pub fn begin(&mut self) -> Result<()> {
        ensure!(
            self.transaction.is_none(),
            "a transaction is already open; end it with `commit` or `rollback`"
        );
        let db = self.database()?;
        let (steps, mut received) = mpsc::unbounded_channel::<LocalBoxFuture<'static, ()>>();
        let body = async move {
            while let Some(step) = received.recv().await {
                step.await;
            }
            Ok(())
        };
        let future = async move { db.transaction(body).await }.boxed_local();
        self.transaction = Some(Transaction { steps, future });
        // The transaction begins at its first poll.
        self.run(async {})
    }

    pub fn write(&mut self, row: &str) -> Result<()> {
        let (db, row) = (self.database()?, row.to_owned());
        self.run(async move { rows::insert(&db, &row).await })?
    }

    /// Returns false if the transaction rolled back instead, because a task that joined it failed.
    pub fn commit(&mut self) -> Result<bool> {
        match self.end()? {
            Ok(()) => Ok(true),
            Err(Error::Doomed(_)) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    pub fn rollback(&mut self) -> Result<()> {
        let db = self.database()?;
        let marked = self.run(async move { db.set_rollback_only() })?;
        match self.end()? {
            Err(Error::RollbackOnly(_) | Error::Doomed(_)) => Ok(()),
            ended => Ok(marked.and(ended)?),
        }
    }

    fn end(&mut self) -> Result<Result<(), Error>> {
        let open = self.transaction.take();
        let Transaction { steps, future } =
            open.context("no transaction is open; start one with `begin`")?;
        drop(steps);
        Ok(block_on(future))
    }

    /// The rows as a connection outside every transaction sees them.
    pub fn committed_rows(&self) -> Result<String> {
        block_on(rows::read(&self.database()?))
    }

    fn database(&self) -> Result<Database> {
        self.db.clone().context("the database is not open")
    }
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    Handle::current().block_on(work)
}
