//! Sends messages through the outbox while relays are killed and the server crashes and fails
//! over, and then counts what arrived. Run it through `scripts/chaos`.

mod audit;
mod orders;
mod plan;
mod producer;
mod relays;
mod servers;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Parser;
use serde::{Deserialize, Serialize};
use task_postgres::{ConnectOptions, Database, Outbox, OutboxCounts};

use crate::producer::Producer;
use crate::relays::Relays;
use crate::servers::Servers;

/// With no progress for this long, whatever has not arrived counts as lost.
const TIMEOUT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// An order's number, which is the payload, and its message's id.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Sent {
    number: u64,
    id: i64,
}

#[derive(Debug, Clone, Copy)]
enum Fault {
    KillRelay,
    Crash,
    CommitAsynchronously,
    CrashAndLoseCommits,
    CutOffStandby,
    FailOver,
}

/// The faults, in order. They are spaced by messages sent and not by time, so that a small run has
/// as many as a large one.
const FAULTS: [Fault; 18] = {
    use Fault::*;
    [
        KillRelay,
        KillRelay,
        Crash,
        KillRelay,
        KillRelay,
        CommitAsynchronously,
        CrashAndLoseCommits,
        KillRelay,
        KillRelay,
        CutOffStandby,
        FailOver,
        KillRelay,
        KillRelay,
        Crash,
        KillRelay,
        CommitAsynchronously,
        CrashAndLoseCommits,
        KillRelay,
    ]
};

#[derive(Parser)]
#[command(name = "scripts/chaos")]
struct Options {
    /// How many messages to send; a tenth of them are rolled back
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u64).range(1..=100_000_000))]
    messages: u64,
    /// Kill and crash nothing, and require that nothing arrives twice or overlaps within its key
    #[arg(long)]
    no_faults: bool,
    /// Be one of the relay processes, with this topic filter
    #[arg(long, hide = true)]
    relay: Option<usize>,
}

fn connect(url: &str) -> Result<Database> {
    Ok(Database::builder(ConnectOptions::parse(url)?).build()?)
}

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let options = Options::parse();
    if let Some(filter) = options.relay {
        return relays::serve(filter).await.map(|()| ExitCode::SUCCESS);
    }
    let mut servers = Servers::start().await?;
    let db = connect(&servers.connection_string())?;
    orders::create_tables(&db).await?;
    // The relays race each other, and this process, to migrate.
    let mut relays = Relays::start(servers.connection_string())?;
    let outbox = Outbox::open(&db).await?;
    let mut producer = Producer::start(&db, &outbox, options.messages);

    let faults: &[Fault] = if options.no_faults { &[] } else { &FAULTS };
    let progress = |step| options.messages * step / (faults.len() as u64 + 1);
    for (step, &fault) in (1..).zip(faults) {
        // The producer runs on for half a step, so that the fault meets transactions under way.
        let (now, next) = (progress(step), progress(step + 1));
        producer.advance(now, now.midpoint(next)).await;
        eprintln!("{now} sent: {fault:?}");
        inject(fault, &mut servers, &mut relays).await?;
    }
    let outcomes = producer.finish().await?;
    let left = drain(&outbox).await?;
    let events = relays.stop().await?;
    let orders = orders::surviving(&db).await?;
    servers.stop().await?;

    println!("faults: {}; left in the outbox: {left:?}", faults.len());
    let passed = audit::report(&outcomes, &orders, &events, !options.no_faults);
    Ok(ExitCode::from(u8::from(!passed)))
}

async fn inject(fault: Fault, servers: &mut Servers, relays: &mut Relays) -> Result<()> {
    match fault {
        Fault::KillRelay => relays.kill_and_replace_oldest().await,
        Fault::Crash => servers.crash().await,
        Fault::CommitAsynchronously => servers.commit_asynchronously().await,
        Fault::CrashAndLoseCommits => {
            servers.crash().await?;
            servers.commit_synchronously().await
        }
        Fault::CutOffStandby => servers.cut_off_standby().await,
        Fault::FailOver => servers.fail_over().await,
    }
}

async fn drain(outbox: &Outbox) -> Result<OutboxCounts> {
    let (mut left, mut changed) = (outbox.counts().await?, Instant::now());
    while left.pending + left.claimed > 0 && changed.elapsed() < TIMEOUT {
        tokio::time::sleep(10 * POLL_INTERVAL).await;
        let now = outbox.counts().await?;
        if now != left {
            (left, changed) = (now, Instant::now());
        }
    }
    Ok(left)
}
