//! The libraries beside their peers. Run it through `scripts/bench`.

mod conditions;
#[cfg(feature = "database")]
mod database;
mod future_io;
mod jvm;
mod params;
mod pools;
mod report;
mod scenarios;
mod timing;
mod workloads;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;

use crate::jvm::Jvm;
use crate::params::Scenario;
use crate::report::Row;
use crate::timing::Sample;
use crate::workloads::{Candidate, Workload};

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(name = "scripts/bench")]
struct Options {
    /// Workloads; by default all but `steady`. `database` stands for those with a server, less `steady`
    #[arg(value_parser = workload_names())]
    workloads: Vec<String>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// Rounds to take the median of; workloads with long rounds take fewer
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Measure only these pools
    #[arg(long, value_delimiter = ',', value_name = "POOL,...")]
    only: Vec<String>,
    /// How long `steady` runs
    #[cfg(feature = "database")]
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    minutes: u32,
    /// Also draw the executor's results
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,
    /// JDK 21's launcher
    #[arg(long, hide = true, default_value = "scripts/java21")]
    java: PathBuf,
}

fn workload_names() -> Vec<&'static str> {
    let names = workloads::all().map(|workload| workload.name);
    #[cfg(feature = "database")]
    let names = names.chain(database::names());
    names.collect()
}

/// Naming none chooses all.
fn chosen(name: &str, names: &[String]) -> bool {
    names.is_empty() || names.iter().any(|wanted| wanted == name)
}

fn main() -> Result<()> {
    let options = Options::parse();
    tracing::subscriber::set_global_default(tracing_subscriber::registry())?;
    let mut rows = Vec::new();
    for workload in workloads::all().filter(|workload| chosen(workload.name, &options.workloads)) {
        let candidates: Vec<_> = workload
            .candidates()
            .filter(|candidate| chosen(candidate.name(), &options.only))
            .collect();
        let measured = measure(workload, &candidates, &options).with_context(|| workload.name)?;
        if options.json {
            measured.iter().for_each(|row| println!("{}", row.json()));
        }
        rows.extend(measured);
    }
    if !options.json && !rows.is_empty() {
        println!("{}\n", report::table(&rows));
    }
    if let Some(file) = &options.chart {
        report::chart(&rows, file)?;
    }
    #[cfg(feature = "database")]
    database::run(&options)?;
    Ok(())
}

/// Measures every pool once in each round.
fn measure(
    workload: &'static Workload,
    candidates: &[Candidate],
    options: &Options,
) -> Result<Vec<Row>> {
    let mut samplers: Vec<Box<dyn FnMut() -> Result<Sample>>> = Vec::new();
    for candidate in candidates {
        samplers.push(match *candidate {
            Candidate::Rust(_, run) => Box::new(move || Ok(run(&workload.params))),
            Candidate::Jdk(pool) => {
                let mut jvm = Jvm::warmed_up(&options.java, pool, &workload.params)?;
                Box::new(move || jvm.sample())
            }
        });
    }
    let mut samples = vec![Vec::new(); samplers.len()];
    let mut cache_line_times = Vec::new();
    // One round of the backlog is as long as a whole run of another workload.
    let rounds = if matches!(workload.params.scenario, Scenario::Backlog) {
        options.rounds.min(3)
    } else {
        options.rounds
    };
    for round in 0..rounds as usize {
        cache_line_times.push(timing::cache_line_round_trip_ns());
        for index in timing::rotation(round, samplers.len()) {
            samples[index].push(samplers[index]()?);
        }
    }
    eprintln!(
        "{}: a cache line's round trip took {cache_line_times:.0?} ns",
        workload.name
    );
    let far_rounds = cache_line_times
        .iter()
        .filter(|&&ns| ns > timing::FAR_NS)
        .count();
    let row = |(candidate, samples): (&Candidate, Vec<Sample>)| Row {
        workload: workload.name,
        pool: candidate.name(),
        rounds: samples.len(),
        far_rounds,
        wall_ns: timing::median(samples.iter().map(|sample| sample.wall_ns).collect()),
        cpu_ns: timing::median(samples.iter().map(|sample| sample.cpu_ns).collect()),
    };
    Ok(candidates.iter().zip(samples).map(row).collect())
}
