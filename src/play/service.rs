//! The type that the step `call` calls, through its proxy or on `self`.

use std::sync::mpsc::Sender;
use std::thread::{self, ThreadId};

use anyhow::{Context, Result, ensure};
use bounded_executor::{Rejected, Task, proxy};
use task_postgres::{Database, TransactionOptions};

use super::parse::{Call, Propagation};
use super::rows;

pub struct Service;

#[proxy("pool")]
impl Service {
    #[submit]
    async fn future_method(&self, body: Body) -> Result<()> {
        body.run().await
    }

    #[submit(detached)]
    async fn void_method(&self, body: Body) -> Result<()> {
        body.run().await
    }

    async fn call_on_self(&self, body: Body) -> Result<()> {
        if body.call.void {
            self.void_method(body).await
        } else {
            self.future_method(body).await
        }
    }
}

/// What the caller has when the call returns.
pub enum Returned {
    Nothing,
    Future(Task<(), anyhow::Error>),
    /// The method's own error.
    Error,
}

pub async fn call(service: &ServiceProxy, body: Body) -> Result<Returned, Rejected> {
    Ok(if body.call.on_self {
        match service.call_on_self(body).await {
            Ok(()) => Returned::Nothing,
            Err(_) => Returned::Error,
        }
    } else if body.call.void {
        service.void_method(body).await?;
        Returned::Nothing
    } else {
        Returned::Future(service.future_method(body).await?)
    })
}

/// What a method does, as the script asks.
pub struct Body {
    pub name: String,
    pub call: Call,
    pub db: Option<Database>,
    /// Gets what the method saw, or an error that the script did not ask for.
    pub report: Sender<Result<Seen>>,
}

pub struct Seen {
    pub thread: ThreadId,
    pub rows: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("told to fail")]
struct ToldToFail;

impl Body {
    async fn run(self) -> Result<()> {
        let mut seen = Seen {
            thread: thread::current().id(),
            rows: None,
        };
        let result = self.run_in_transaction(&mut seen).await;
        let (report, result) = match result {
            Err(error) if !error.is::<ToldToFail>() => (Err(error), Ok(())),
            result => (Ok(seen), result),
        };
        let _ = self.report.send(report);
        result
    }

    async fn run_in_transaction(&self, seen: &mut Seen) -> Result<()> {
        let db = || self.db.as_ref().context("the database is not open");
        let work = async {
            if self.call.reads {
                seen.rows = Some(rows::read(db()?).await?);
            }
            if self.call.writes {
                rows::insert(db()?, &self.name).await?;
            }
            ensure!(!self.call.fails, ToldToFail);
            Ok(())
        };
        let options = match self.call.propagation {
            None => return work.await,
            Some(Propagation::Required) => TransactionOptions::new(),
            Some(Propagation::RequiresNew) => TransactionOptions::new().independent(),
        };
        db()?.transaction_with(options, work).await
    }
}
