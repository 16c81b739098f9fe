//! Every combination of the rates and the settings' values.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use humantime::format_duration;

use super::settings::Settings;
use super::{LoadOptions, Pool, Scenario};
use crate::ui::output;

const MAX_RUNS: usize = 1000;
/// A longer `--drain` mostly means "until it is done", and is seldom used up.
const USUAL_DRAIN: Duration = Duration::from_secs(10);

/// In the order that they are run, in which the rate changes fastest.
pub fn scenarios(options: &LoadOptions, settings: &Settings) -> Result<Vec<Scenario>> {
    let (maxes, connections) = (or_none(&settings.max), or_none(&settings.connections));
    let lengths = [
        settings.core.len(),
        maxes.len(),
        settings.queue.len(),
        connections.len(),
        options.rates.len(),
    ];
    let combinations = lengths.into_iter().fold(1, usize::saturating_mul);
    ensure!(
        combinations <= MAX_RUNS,
        "the sweep has {combinations} runs, and the limit is {MAX_RUNS}"
    );

    let (mut scenarios, mut invalid) = (Vec::new(), Vec::new());
    for &core in &settings.core {
        for &max in &maxes {
            for &queue in &settings.queue {
                let pool = Pool {
                    core,
                    max: max.unwrap_or(core.max(1)),
                    queue,
                    ..settings.pool
                };
                if let Err(cause) = pool.builder("load")?.build() {
                    invalid.push((pool, cause));
                    continue;
                }
                let with_connections = connections
                    .iter()
                    .flat_map(|count| options.rates.iter().map(move |rate| (*count, *rate)));
                scenarios.extend(with_connections.map(|(connections, rate)| Scenario {
                    rate,
                    pool,
                    connections,
                    traffic: settings.traffic.clone(),
                }));
            }
        }
    }
    if scenarios.is_empty() {
        return Err(invalid.swap_remove(0).1).context("invalid pool");
    }
    for (pool, cause) in invalid {
        output::note(format_args!("note: left out {pool}: {cause}"));
    }
    require_time(scenarios.len(), options)?;
    Ok(scenarios)
}

fn or_none(values: &[usize]) -> Vec<Option<usize>> {
    if values.is_empty() {
        vec![None]
    } else {
        values.iter().copied().map(Some).collect()
    }
}

/// One run takes the time that was asked for. It is the product of several lists that surprises.
fn require_time(runs: usize, options: &LoadOptions) -> Result<()> {
    let each = options.traffic.window + options.traffic.drain.min(USUAL_DRAIN);
    let total: Duration = each * runs as u32;
    ensure!(
        runs == 1 || total <= options.time_limit,
        "the sweep has {runs} runs of about {} each, so it could take {}, and --time-limit is {}",
        format_duration(each),
        format_duration(total),
        format_duration(options.time_limit)
    );
    Ok(())
}
