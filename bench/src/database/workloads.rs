//! The table of database workloads: a round, its parameters, and the candidates that run it.

use std::sync::Arc;
use std::time::Duration;

use bounded_executor::Executor;
use deadpool_postgres::RecyclingMethod;

use super::clients::{Clients, SlowFlush};
use super::delivery::{Drain, Fill, Flow, Latency, OldSnapshot};
use super::pools::Statement::{self, InsertInTransaction, LoneSelect};
use super::proxied::Proxied;
use super::queues::bare::Bare;
use super::queues::graphile::{Graphile, Tuning};
use super::queues::ours::{Million, Ours, Undeliverable};
use super::workload::{Round, Workload};
use crate::scenarios::RUNTIME;

const DRAIN: Drain = Drain(Fill::Unkeyed { messages: 100_000 });
const BULK: Fill = Fill::Unkeyed { messages: 20_000 };
const MANY_KEYS: Drain = Drain(Fill::Keyed {
    keys: 10_000,
    messages_each: 10,
});
const HOT_KEY: Drain = Drain(Fill::Keyed {
    keys: 1,
    messages_each: 1000,
});
const FLOW: Flow = Flow {
    producers: Clients(8),
    time: Duration::from_millis(700),
};
const LATENCY: Latency = Latency {
    time: Duration::from_millis(400),
};
/// A relay polls once a second, and the processor time should include that.
const LATENCY_WITH_A_POLL: Latency = Latency {
    time: Duration::from_secs(1),
};
const OLD_SNAPSHOT: OldSnapshot = OldSnapshot {
    delivered: 300_000,
    latency: Latency {
        time: Duration::from_secs(8),
    },
};

pub fn all() -> Vec<Workload> {
    let millions = [
        ("ours-delayed", Undeliverable::Delayed),
        ("ours-blocked", Undeliverable::Blocked),
        ("ours-other-topic", Undeliverable::OtherTopic),
    ]
    .map(|(name, reason)| (name, Million::new(reason)));
    let small_executor = Executor::builder("relay").threads(4).queue(16);
    vec![
        pools("transaction-1", InsertInTransaction, Clients(1)),
        pools("transaction-8", InsertInTransaction, Clients(8)),
        pools("select-1", LoneSelect, Clients(1)),
        pools("select-8", LoneSelect, Clients(8)),
        proxied("proxied-transaction-1", 1),
        proxied("proxied-transaction-8", 8),
        Workload::new("outbox-drain", DRAIN)
            .max_rounds(5)
            .with("ours", Ours::open())
            .with("graphile-backlog", Graphile::open(Tuning::Backlog))
            .with("graphile-four-queues", Graphile::open(Tuning::FourQueues))
            .with("bare-batched", Bare::open())
            .build(),
        Workload::new("outbox-drain-queue-16", DRAIN)
            .max_rounds(3)
            .with("ours", Ours::on(small_executor))
            .build(),
        enqueue("outbox-enqueue-8", Clients(8)),
        enqueue("outbox-enqueue-32", Clients(32)),
        enqueue("outbox-enqueue-32-slow-flush", SlowFlush(Clients(32))),
        Workload::new("outbox-bulk", BULK)
            .with("ours", Ours::open())
            .with("graphile", Graphile::open(Tuning::Defaults))
            .build(),
        Workload::new("outbox-flow", FLOW)
            .with("ours", Ours::open())
            .with("graphile-guide", Graphile::open(Tuning::Guide))
            // With `Tuning::Backlog` a round sometimes stalls.
            .with("graphile-four-queues", Graphile::open(Tuning::FourQueues))
            .build(),
        Workload::new("outbox-latency", LATENCY)
            .with("ours", Ours::open())
            .with("graphile", Graphile::open(Tuning::Defaults))
            .with("graphile-guide", Graphile::open(Tuning::Guide))
            .build(),
        Workload::new("outbox-old-snapshot", OLD_SNAPSHOT)
            .max_rounds(1)
            .with("ours", Ours::open())
            .with("graphile-large-queue", Graphile::open(Tuning::LargeQueue))
            .build(),
        Workload::new("outbox-keys", MANY_KEYS)
            .max_rounds(3)
            .with("ours", Ours::open())
            .with("graphile-backlog", Graphile::open(Tuning::Backlog))
            .build(),
        Workload::new("outbox-hot-key", HOT_KEY)
            .max_rounds(3)
            .with("ours", Ours::open())
            .with("graphile-serial", Graphile::open(Tuning::Serial))
            .build(),
        beside("outbox-million-drain", DRAIN, &millions),
        beside("outbox-million-latency", LATENCY_WITH_A_POLL, &millions),
    ]
}

fn pools(name: &'static str, statement: Statement, clients: Clients) -> Workload {
    let deadpool = |recycling| statement.on_deadpool(recycling);
    Workload::new(name, clients)
        .with("ours", statement.on_ours())
        .with("sqlx", statement.on_sqlx())
        .with("deadpool-clean", deadpool(RecyclingMethod::Clean))
        .with("deadpool-no-reset", deadpool(RecyclingMethod::Fast))
        .build()
}

fn proxied(name: &'static str, clients: usize) -> Workload {
    let executor = || Executor::builder("service");
    let on_tokio = executor().tokio_tasks(RUNTIME.handle().clone(), clients);
    Workload::new(name, Clients(clients))
        .with("ours", Proxied::on(executor().threads(clients)))
        .with("ours-tokio-tasks", Proxied::on(on_tokio))
        .with("ours-direct", InsertInTransaction.on_ours())
        .build()
}

/// No worker runs, so its tuning plays no part.
fn enqueue<R>(name: &'static str, round: R) -> Workload
where
    R: Round<Arc<Ours>> + Round<Arc<Graphile>> + Round<Arc<Bare>>,
{
    Workload::new(name, round)
        .with("ours", Ours::open())
        .with("graphile", Graphile::open(Tuning::Defaults))
        .with("plain-insert", Bare::open())
        .build()
}

/// Ours with nothing else in its table, and beside each million.
fn beside(
    name: &'static str,
    round: impl Round<Arc<Ours>>,
    millions: &[(&'static str, Million)],
) -> Workload {
    let mut workload = Workload::new(name, round).with("ours", Ours::open());
    for (name, million) in millions {
        workload = workload.with(name, million.clone().open());
    }
    workload.max_rounds(3).build()
}
