use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use task_postgres::{Message, Outbox};

use crate::lab::harness::{
    Acknowledge, Check, DEADLINE, Experiment, Lab, Procedure, Propagation, pool,
};

pub const EXPERIMENT: Experiment = Experiment {
    name: "outbox",
    claim: "An outbox sends a message if and only if its transaction commits, even when the \
        relay is killed.",
    why: "The message is a row, written in the caller's transaction, so it commits or \
        rolls back with it. A relay deletes it only after delivering it. When a relay dies, \
        the server releases its lock, and another relay takes the message up. So it may \
        arrive twice, under one id.",
    spring: "The nearest thing in the Framework is an `@Async` `@TransactionalEventListener`. It \
        runs only after a commit, but its message dies with the process. The chapter ends by \
        calling for a durable protocol.",
    difference: "`task-postgres` ships that protocol, with retries and dead letters.",
    try_next: "Run `scripts/chaos` in the repository, which also crashes the server.",
    file: file!(),
    needs_database: true,
    procedure: &Procedure {
        setup: SETUP,
        checks: &[NEVER_SENT, DELIVERED, REDELIVERED],
        run: |lab, setup| Box::pin(run(lab, setup)),
    },
};

#[derive(Clone)]
struct Setup {
    first_enqueue: Propagation,
    second_transaction: End,
    acknowledge: Acknowledge,
}

const SETUP: Setup = Setup {
    first_enqueue: Propagation::Required,
    second_transaction: End::Commit,
    acknowledge: Acknowledge::AfterDelivery,
};

#[derive(Clone)]
enum End {
    Commit,
    Rollback,
}

async fn run(lab: &Lab, setup: Setup) -> Result<()> {
    let db = lab.database()?;
    let outbox = lab.empty_outbox().await?;
    let enqueue = async |topic| anyhow::Ok(outbox.enqueue(topic, "").await.map(drop)?);

    // One message is written in a transaction that rolls back, and one in a transaction that commits.
    let undone = setup.first_enqueue.run(&db, enqueue("undone"));
    lab.rolled_back_transaction(undone).await?;
    let placed = enqueue("placed");
    match setup.second_transaction {
        End::Commit => lab.transaction(Propagation::Required, placed).await?,
        End::Rollback => lab.rolled_back_transaction(placed).await?,
    }
    let delivered = deliver_all(lab, &outbox, "relay").await?;
    let deliveries = |topic| {
        let messages = delivered.iter().filter(|message| message.topic == topic);
        format!("{} delivered", messages.count())
    };
    lab.check(NEVER_SENT, "0 delivered", deliveries("undone"));
    lab.check(DELIVERED, "1 delivered", deliveries("placed"));

    // A relay is killed while it delivers a third message, and another relay takes over.
    db.transaction(enqueue("interrupted")).await?;
    let kill = lab.kill_a_relay_mid_delivery(setup.acknowledge);
    let id = lab.span("a relay process, killed", kill).await?;
    let observed = match deliver_all(lab, &outbox, "successor").await?.as_slice() {
        [again] => format!("attempt {}, same id: {}", again.attempt, again.id == id),
        other => format!("{} delivered", other.len()),
    };
    lab.check(REDELIVERED, "attempt 2, same id: true", observed);
    Ok(())
}

/// Runs a relay until the outbox is empty, and returns what it delivered.
async fn deliver_all(lab: &Lab, outbox: &Outbox, name: &str) -> Result<Vec<Message>> {
    let counts = outbox.counts().await?;
    let (deliver, delivered) = mpsc::channel();
    let relay = outbox
        .relay(&lab.build(pool(name, 1, 2))?)
        .topics(["undone", "placed", "interrupted"])
        .poll_interval(Duration::from_millis(5))
        .start(move |message| std::future::ready(deliver.send(message)))
        .await?;
    relay
        .until(|report| report.delivered as i64 == counts.pending + counts.claimed)
        .await;
    relay.stop(DEADLINE).await?;
    Ok(delivered.try_iter().collect())
}

const NEVER_SENT: Check<Setup> = Check {
    label: "rolled-back message is never sent",
    fails_when: "the message is written in a transaction of its own",
    control: |setup| setup.first_enqueue = Propagation::RequiresNew,
};
const DELIVERED: Check<Setup> = Check {
    label: "committed message is delivered",
    fails_when: "its transaction rolls back",
    control: |setup| setup.second_transaction = End::Rollback,
};
const REDELIVERED: Check<Setup> = Check {
    label: "killed relay's message is redelivered under the same id",
    fails_when: "the relay acknowledges before it delivers",
    control: |setup| setup.acknowledge = Acknowledge::BeforeDelivery,
};
