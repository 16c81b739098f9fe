//! Writes orders, each with its message, in transactions of ten.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use task_postgres::{Database, Error, Outbox, SqlState};
use tokio::task::JoinHandle;

use crate::{GLANCE, PATIENCE};

const IN_A_TRANSACTION: u64 = 10;

pub fn is_rolled_back(number: u64) -> bool {
    number / IN_A_TRANSACTION % 10 == 9
}

pub struct Producer {
    pub sent: Arc<AtomicU64>,
    pub task: JoinHandle<Result<()>>,
}

impl Producer {
    pub fn start(db: &Database, outbox: &Outbox, messages: u64) -> Self {
        let (db, outbox, sent) = (db.clone(), outbox.clone(), Arc::new(AtomicU64::new(0)));
        let counted = Arc::clone(&sent);
        let send = move |first: u64| {
            let (db, outbox, counted) = (db.clone(), outbox.clone(), Arc::clone(&counted));
            let numbers = first..messages.min(first + IN_A_TRANSACTION);
            async move {
                place(&db, &outbox, numbers.clone()).await?;
                counted.fetch_add(numbers.end - first, Relaxed);
                Ok(())
            }
        };
        let firsts = stream::iter((0..messages).step_by(IN_A_TRANSACTION as usize));
        Self {
            sent,
            task: tokio::spawn(firsts.map(Ok).try_for_each_concurrent(4, send)),
        }
    }
}

async fn place(db: &Database, outbox: &Outbox, numbers: std::ops::Range<u64>) -> Result<()> {
    let began = Instant::now();
    loop {
        let write = async {
            for number in numbers.clone() {
                let id = outbox.enqueue("order", number.to_string()).await?;
                db.execute(
                    "insert into orders values ($1, $2)",
                    &[&(number as i64), &id],
                )
                .await?;
            }
            if is_rolled_back(numbers.start) {
                db.set_rollback_only()
            } else {
                Ok(())
            }
        };
        match db.transaction(write).await {
            Ok(()) | Err(Error::RollbackOnly(_)) => return Ok(()),
            // An earlier try, whose outcome was unknown, did commit.
            Err(error) if error.code() == Some(&SqlState::UNIQUE_VIOLATION) => return Ok(()),
            Err(error) if began.elapsed() > PATIENCE => return Err(error.into()),
            Err(_) => tokio::time::sleep(GLANCE).await,
        }
    }
}
