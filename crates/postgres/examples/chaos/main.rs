//! Sends messages through the outbox while relays are killed and the server crashes and fails
//! over, and then counts what arrived. Run it through `scripts/chaos`.

mod audit;
mod producer;
mod relays;
mod servers;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Parser;
use task_postgres::{ConnectOptions, Database, Outbox, OutboxCounts};

use crate::audit::Audit;
use crate::producer::Producer;
use crate::relays::Relays;
use crate::servers::Servers;

/// With no progress for this long, whatever has not arrived counts as lost.
const TIMEOUT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// An order's number, which is the payload, and its message's id.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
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
    /// Kill and crash nothing, and require that nothing arrives twice
    #[arg(long)]
    no_faults: bool,
    /// Be one of the relay processes
    #[arg(long, hide = true)]
    relay: bool,
}

fn connect(url: &str) -> Result<Database> {
    Ok(Database::builder(ConnectOptions::parse(url)?).build()?)
}

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let options = Options::parse();
    if options.relay {
        return relays::serve().await.map(|()| ExitCode::SUCCESS);
    }
    let mut servers = Servers::start().await?;
    let db = connect(&servers.connection_string())?;
    db.batch_execute("create table orders (number bigint primary key, message bigint not null)")
        .await?;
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
    let arrivals = relays.stop().await?;
    let orders = db.query("select number, message from orders", &[]).await?;
    let surviving = orders.iter().map(|row| Sent {
        number: row.get::<_, i64>(0) as u64,
        id: row.get(1),
    });
    let audit = Audit::new(&outcomes, &surviving.collect(), &arrivals);
    servers.stop().await?;

    println!("faults: {}; left in the outbox: {left:?}", faults.len());
    println!("{audit}");
    let is_exact = audit.duplicates == 0 && audit.lost_by_server == 0;
    Ok(
        if audit.guarantees_hold() && (is_exact || !options.no_faults) {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        },
    )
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
