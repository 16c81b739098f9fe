//! The ways in which experiments run code in a transaction.

use anyhow::Result;
use futures_util::future::Either;
use task_postgres::{Database, Error, TransactionOptions};

use super::Lab;

/// How code relates to the current transaction. The names are Spring's.
#[derive(Clone, Copy)]
pub enum Propagation {
    /// Joins the current transaction, or begins one if there is none.
    Required,
    /// Begins a transaction of its own, on another connection.
    RequiresNew,
    /// Begins none. Outside a transaction, each statement commits by itself.
    Supports,
}

// These functions box `body`. Otherwise each level of nesting would multiply the size of the future,
// until it overflowed the stack.

impl Propagation {
    pub fn run<T>(
        self,
        db: &Database,
        body: impl Future<Output = Result<T>>,
    ) -> impl Future<Output = Result<T>> {
        let body = Box::pin(body);
        let options = match self {
            Self::Required => TransactionOptions::new(),
            Self::RequiresNew => TransactionOptions::new().independent(),
            Self::Supports => return Either::Left(body),
        };
        Either::Right(Box::pin(db.transaction_with(options, body)))
    }
}

impl Lab {
    /// Runs `body` with this propagation on the lab's database, and draws the transaction, if any.
    pub fn transaction<T>(
        &self,
        propagation: Propagation,
        body: impl Future<Output = Result<T>>,
    ) -> impl Future<Output = Result<T>> {
        let body = Box::pin(body);
        async move {
            let db = self.database()?;
            let run = propagation.run(&db, body);
            match propagation {
                Propagation::Supports => run.await,
                _ => self.span("transaction", run).await,
            }
        }
    }

    /// Runs `body` in a transaction, which is drawn in the picture, and then rolls it back.
    pub fn rolled_back_transaction(
        &self,
        body: impl Future<Output = Result<()>>,
    ) -> impl Future<Output = Result<()>> {
        let body = Box::pin(body);
        async move {
            let db = self.database()?;
            let run = Propagation::Required.run(&db, async {
                body.await?;
                Ok(db.set_rollback_only()?)
            });
            match self.span("transaction, rolled back", run).await {
                Err(error) if matches!(error.downcast_ref(), Some(Error::RollbackOnly(_))) => {
                    Ok(())
                }
                other => other,
            }
        }
    }
}

/// The server's id for the transaction that this statement runs in.
pub async fn transaction_id(db: &Database) -> Result<String> {
    let row = db.query_one("select pg_current_xact_id()::text", &[]);
    Ok(row.await?.get(0))
}
