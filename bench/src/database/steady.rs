//! Producers and a relay at full speed for minutes, to show whether the rate or the size drifts.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::clients::Clients;
use super::delivery::Consumer;
use super::queues::Queue;
use super::queues::ours::Ours;
use crate::Options;

const PRODUCERS: Clients = Clients(8);

/// Prints a line each minute. Only autovacuum cleans the tables.
pub async fn run(options: &Options) -> Result<()> {
    let queue = Ours::open().await?;
    let consumer = Consumer::start(&*queue).await?;
    if !options.json {
        println!("| minute | delivered a second | backlog | tables and indexes, MB |");
        println!("|--------|--------------------|---------|------------------------|");
    }
    let mut enqueued = 0;
    for minute in 1..=options.minutes {
        let (began, before) = (Instant::now(), consumer.handler.count());
        enqueued += PRODUCERS.repeat(&queue, Duration::from_mins(1)).await?;
        let delivered = consumer.handler.count();
        let rate = (delivered - before) as f64 / began.elapsed().as_secs_f64();
        let backlog = enqueued.saturating_sub(delivered);
        let bytes = queue.scratch().bytes().await?;
        if options.json {
            println!(
                r#"{{"workload": "steady", "minute": {minute}, "per_second": {rate:.0}, "backlog": {backlog}, "bytes": {bytes}}}"#
            );
        } else {
            let megabytes = bytes as f64 / 1e6;
            println!("| {minute:6} | {rate:18.0} | {backlog:7} | {megabytes:22.1} |");
        }
    }
    tokio::time::timeout(Duration::from_mins(10), consumer.finish(enqueued)).await?
}
