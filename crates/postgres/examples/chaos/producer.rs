//! Writes orders, each with its message, in transactions of ten.

use std::ops::Range;
use std::time::Instant;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use task_postgres::{Database, Error, Outbox};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::{POLL_INTERVAL, Sent, TIMEOUT};

const ORDERS_PER_TRANSACTION: u64 = 10;

/// What the server said of each transaction. One that is in neither list rolled back.
#[derive(Default)]
pub struct Outcomes {
    pub committed: Vec<Sent>,
    /// No answer came to the commit.
    pub unknown: Vec<Sent>,
    pub rolled_back: usize,
}

pub struct Producer {
    /// The producer starts no order from this number on, so that it cannot finish before the faults
    /// come.
    limit: watch::Sender<u64>,
    finished: watch::Receiver<u64>,
    task: JoinHandle<Result<Outcomes>>,
}

impl Producer {
    pub fn start(db: &Database, outbox: &Outbox, messages: u64) -> Self {
        let (db, outbox) = (db.clone(), outbox.clone());
        let (limit, limits) = watch::channel(0);
        let (count, finished) = watch::channel(0);
        let send = move |first: u64| {
            let (db, outbox, count) = (db.clone(), outbox.clone(), count.clone());
            let (numbers, mut limits) = (
                first..messages.min(first + ORDERS_PER_TRANSACTION),
                limits.clone(),
            );
            async move {
                limits.wait_for(|limit| first < *limit).await.map(drop)?;
                let outcomes = place(&db, &outbox, numbers.clone()).await?;
                count.send_modify(|finished| *finished += numbers.end - first);
                Ok(outcomes)
            }
        };
        let add = async |mut all: Outcomes, one: Outcomes| {
            all.committed.extend(one.committed);
            all.unknown.extend(one.unknown);
            all.rolled_back += one.rolled_back;
            Ok(all)
        };
        let firsts = stream::iter((0..messages).step_by(ORDERS_PER_TRANSACTION as usize));
        let all = firsts.map(send).buffer_unordered(4);
        Self {
            limit,
            finished,
            task: tokio::spawn(all.try_fold(Outcomes::default(), add)),
        }
    }

    /// Returns when `count` orders are finished, and lets it go on to `limit` meanwhile.
    pub async fn advance(&mut self, count: u64, limit: u64) {
        self.limit.send_replace(limit);
        // If it has failed, `finish` says why.
        let _ = self.finished.wait_for(|finished| *finished >= count).await;
    }

    pub async fn finish(self) -> Result<Outcomes> {
        self.limit.send_replace(u64::MAX);
        self.task.await?
    }
}

async fn place(db: &Database, outbox: &Outbox, numbers: Range<u64>) -> Result<Outcomes> {
    let (mut outcomes, began) = (Outcomes::default(), Instant::now());
    loop {
        let mut written = Vec::new();
        let write = async {
            for number in numbers.clone() {
                let id = outbox.enqueue("order", number.to_string()).await?;
                let insert = "insert into orders values ($1, $2)";
                db.execute(insert, &[&(number as i64), &id]).await?;
                written.push(Sent { number, id });
            }
            if numbers.start / ORDERS_PER_TRANSACTION % 10 == 9 {
                db.set_rollback_only()?;
            }
            Ok(())
        };
        match db.transaction(write).await {
            Ok(()) => outcomes.committed = written,
            Err(Error::RollbackOnly(_)) => outcomes.rolled_back = written.len(),
            // An earlier try, whose outcome was unknown, did commit.
            Err(error) if constraint(&error) == Some("orders_pkey") => {}
            Err(error) if began.elapsed() > TIMEOUT => return Err(error.into()),
            Err(error) => {
                if let Error::CommitUnknown(_) = error {
                    outcomes.unknown.extend(written);
                }
                tokio::time::sleep(POLL_INTERVAL).await;
                continue;
            }
        }
        return Ok(outcomes);
    }
}

fn constraint(error: &Error) -> Option<&str> {
    error.as_db_error()?.constraint()
}
