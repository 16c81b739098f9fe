//! Sends messages through the outbox while relays are killed and the server crashes, and then
//! counts what arrived. Run it through `scripts/chaos`.

mod producer;
mod relays;

use std::collections::HashMap;
use std::process::ExitCode;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use task_postgres::{ConnectOptions, Database, Outbox, OutboxCounts};
use throwaway_postgres::Server;

use crate::producer::{Producer, is_rolled_back};
use crate::relays::Relays;

/// With no progress for this long, whatever has not arrived counts as lost.
const PATIENCE: Duration = Duration::from_secs(120);
const GLANCE: Duration = Duration::from_millis(5);
/// Faults come at even steps of progress, so that a small run has as many as a large one.
const FAULTS: u64 = 15;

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
    let server = Server::builder().durable(true).start().await?;
    let db = connect(&server.connection_string())?;
    db.batch_execute("create table orders (number bigint primary key, message bigint not null)")
        .await?;
    // The relays race each other, and this process, to migrate.
    let mut relays = Relays::start(server.connection_string())?;
    let outbox = Outbox::open(&db).await?;
    let producer = Producer::start(&db, &outbox, options.messages);

    let (mut kills, mut crashes) = (0, 0);
    for fault in (1..=FAULTS).filter(|_| !options.no_faults) {
        while producer.sent.load(Relaxed) < options.messages * fault / (FAULTS + 1)
            && !producer.task.is_finished()
        {
            tokio::time::sleep(GLANCE).await;
        }
        if fault % 5 == 3 {
            server.crash_and_restart().await?;
            crashes += 1;
        } else {
            relays.kill_and_replace(kills).await?;
            kills += 1;
        }
        eprintln!(
            "{} sent; {kills} relays killed; {crashes} crashes",
            producer.sent.load(Relaxed)
        );
    }
    producer.task.await??;
    let left = drain(&outbox).await?;
    let arrivals = relays.stop().await?;

    let committed = db.query("select number, message from orders", &[]).await?;
    let committed: HashMap<u64, i64> = committed
        .iter()
        .map(|row| (row.get::<_, i64>(0) as u64, row.get(1)))
        .collect();
    server.stop().await?;
    let rolled_back = (0..options.messages)
        .filter(|number| is_rolled_back(*number))
        .count();
    ensure!(
        committed.len() + rolled_back == options.messages as usize,
        "a commit that returned Ok is missing"
    );

    let delivered = committed
        .iter()
        .filter(|(number, id)| arrivals.contains_key(&(**number, **id)))
        .count();
    let (lost, phantoms) = (committed.len() - delivered, arrivals.len() - delivered);
    let duplicates: u64 = arrivals.values().map(|times| times - 1).sum();
    println!(
        "faults: {kills} relays killed, {crashes} server crashes; left in the outbox: {left:?}"
    );
    println!(
        "committed={} rolled_back={rolled_back} delivered={delivered} lost={lost} rolled_back_delivered={phantoms} duplicates={duplicates}",
        committed.len()
    );
    let is_sound = lost == 0 && phantoms == 0 && (duplicates == 0 || !options.no_faults);
    Ok(if is_sound {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

async fn drain(outbox: &Outbox) -> Result<OutboxCounts> {
    let (mut left, mut changed) = (outbox.counts().await?, Instant::now());
    while left.pending + left.claimed > 0 && changed.elapsed() < PATIENCE {
        tokio::time::sleep(10 * GLANCE).await;
        let now = outbox.counts().await?;
        if now != left {
            (left, changed) = (now, Instant::now());
        }
    }
    Ok(left)
}
