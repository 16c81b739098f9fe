//! Writes orders, each with its message, in transactions of ten.

use std::ops::Range;
use std::time::{Instant, SystemTime};

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use task_postgres::{Database, Error, Outbox};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::plan::{Call, Group, ORDERS_PER_TRANSACTION, Plan};
use crate::{POLL_INTERVAL, Sent, TIMEOUT, orders};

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
    let plan = Plan::new(numbers);
    loop {
        let mut written = Vec::new();
        let write = async {
            let mut enqueued = Vec::new();
            for group in &plan.groups {
                let not_before = group.delay.map(|delay| SystemTime::now() + delay);
                enqueued.push((group, not_before, enqueue(db, outbox, group).await?));
            }
            for (group, not_before, sent) in enqueued {
                orders::insert(db, &sent, group.key.as_deref(), not_before).await?;
                written.extend(sent);
            }
            if plan.rolls_back {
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

async fn enqueue(db: &Database, outbox: &Outbox, group: &Group) -> Result<Vec<Sent>, Error> {
    let (key, delay) = (group.key.as_deref(), group.delay);
    let mut message = outbox.message(group.topic);
    if let Some(key) = key {
        message = message.ordered_by(key);
    }
    if let Some(delay) = delay {
        message = message.after(delay);
    }
    let payloads = group.numbers.clone().map(|number| number.to_string());
    let (payloads, mut ids) = (Vec::from_iter(payloads), Vec::new());
    match group.call {
        Call::EnqueueAll => ids = message.enqueue_all(payloads).await?,
        Call::Enqueue => {
            for payload in payloads {
                ids.push(message.clone().payload(payload).enqueue().await?);
            }
        }
        Call::SqlFunction => {
            let sql = "select task_outbox_enqueue($1, $2::text, make_interval(secs => $3), $4)";
            let seconds = delay.map(|delay| delay.as_secs_f64());
            for payload in payloads {
                let row = db
                    .query_one(sql, &[&group.topic, &payload, &seconds, &key])
                    .await?;
                ids.push(row.get(0));
            }
        }
    }
    let sent = group.numbers.clone().zip(ids);
    Ok(sent.map(|(number, id)| Sent { number, id }).collect())
}

fn constraint(error: &Error) -> Option<&str> {
    error.as_db_error()?.constraint()
}
