use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use task_postgres::{Message, Outbox, TransactionOptions};

use crate::lab::harness::{Claim, DEADLINE, Experiment, Lab, pool, rolled_back};

const ROLLBACK: Claim = Claim::new(
    "rolled-back message is never sent",
    "the message is written in a transaction of its own",
);
const COMMIT: Claim = Claim::new(
    "committed message is delivered",
    "its transaction rolls back",
);
const REDELIVERED: Claim = Claim::new(
    "killed relay's message is redelivered under the same id",
    "the relay acknowledges before it works",
);

pub const EXPERIMENT: Experiment = Experiment {
    name: "outbox",
    claim: "An outbox sends a message if and only if its transaction commits, even when the \
        relay is killed.",
    why: "The message is a row, written in the caller's transaction, so it shares that \
        transaction's fate. A relay deletes it only after delivering it. When a relay dies, \
        the server releases its lock, and another relay takes the message up. It may so \
        arrive twice, under one id.",
    spring: "There is none built in. A task in the executor's queue dies with the process, and \
        the chapter ends by calling for a durable protocol.",
    difference: "`task-postgres` ships that protocol, with retries and dead letters.",
    try_next: "Run `scripts/chaos` in the repository, which also crashes the server.",
    file: file!(),
    needs_database: true,
    checks: &[ROLLBACK, COMMIT, REDELIVERED],
    run: |lab| Box::pin(run(lab)),
};

/// Runs a relay until the outbox is empty, and returns what it delivered.
async fn drain(lab: &Lab, outbox: &Outbox, name: &str) -> Result<Vec<Message>> {
    let (counts, (deliver, delivered)) = (outbox.counts().await?, mpsc::channel());
    let relay = outbox
        .relay(&lab.build(pool(name, 1, 2))?)
        .topics(["undone", "placed", "interrupted"])
        .poll_interval(Duration::from_millis(5));
    let relay = relay
        .start(move |message| std::future::ready(deliver.send(message)))
        .await?;
    relay
        .until(|report| report.delivered as i64 == counts.pending + counts.claimed)
        .await;
    relay.stop(DEADLINE).await?;
    Ok(delivered.try_iter().collect())
}

async fn run(lab: &Lab) -> Result<()> {
    let db = lab.database()?;
    let outbox = lab.empty_outbox().await?;

    let options = if lab.sabotages(ROLLBACK) {
        TransactionOptions::new().independent()
    } else {
        TransactionOptions::new()
    };
    let enqueue = async |topic| anyhow::Ok(outbox.enqueue(topic, "").await.map(drop)?);
    lab.span(
        "transaction, rolled back",
        rolled_back(&db, db.transaction_with(options, enqueue("undone"))),
    )
    .await?;
    if lab.sabotages(COMMIT) {
        rolled_back(&db, enqueue("placed")).await?;
    } else {
        lab.span("transaction", db.transaction(enqueue("placed")))
            .await?;
    }
    let delivered = drain(lab, &outbox, "relay").await?;
    let deliveries = |topic| {
        format!(
            "{} delivered",
            delivered
                .iter()
                .filter(|message| message.topic == topic)
                .count()
        )
    };
    lab.check(ROLLBACK, "0 delivered", deliveries("undone"));
    lab.check(COMMIT, "1 delivered", deliveries("placed"));

    db.transaction(enqueue("interrupted")).await?;
    let id = lab
        .span(
            "a relay process, killed",
            lab.kill_a_relay_mid_delivery(lab.sabotages(REDELIVERED)),
        )
        .await?;
    let seen = match drain(lab, &outbox, "successor").await?.as_slice() {
        [again] => format!("attempt {}, same id: {}", again.attempt, again.id == id),
        other => format!("{} delivered", other.len()),
    };
    lab.check(REDELIVERED, "attempt 2, same id: true", seen);
    Ok(())
}
