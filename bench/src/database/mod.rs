//! Transactions and the outbox beside their peers, on one PostgreSQL server.
//!
//! [`workloads`] is the table of what is measured. The timed loops are in [`clients`] and
//! [`delivery`], and what they run on is in [`pools`] and [`queues`].

mod clients;
mod delivery;
mod meter;
mod pools;
mod proxied;
mod queues;
mod report;
mod server;
mod steady;
mod workload;
mod workloads;

use anyhow::{Context, Result};

use crate::scenarios::RUNTIME;
use crate::{Options, chosen};

/// Stands for every workload in the table.
const GROUP: &str = "database";
const STEADY: &str = "steady";

pub fn names() -> impl Iterator<Item = &'static str> {
    let table = workloads::all().into_iter().map(|workload| workload.name);
    table.chain([GROUP, STEADY])
}

pub fn run(options: &Options) -> Result<()> {
    // Pools need a runtime when they are dropped.
    let _runtime = RUNTIME.enter();
    let mut rows = Vec::new();
    for workload in workloads::all() {
        let name = workload.name;
        if chosen(name, &options.workloads) || chosen(GROUP, &options.workloads) {
            let measured = workload.measure(options).context(name)?;
            if options.json {
                measured.iter().for_each(|row| println!("{}", row.json()));
            }
            rows.extend(measured);
        }
    }
    if !options.json && !rows.is_empty() {
        println!("{}\n\n{}", report::table(&rows), report::LEGEND);
    }
    if options.workloads.iter().any(|name| name == STEADY) {
        RUNTIME.block_on(steady::run(options)).context(STEADY)?;
    }
    Ok(())
}
