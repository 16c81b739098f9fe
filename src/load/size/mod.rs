//! `size`: makes a `proposal` from a `model` of the queue, and confirms it with a real run.

mod model;
mod proposal;
mod report;

use anyhow::{Context, Result, ensure};
use clap::Args;
use model::MAX_BURST;
use proposal::Proposer;
use report::Sizing;

use super::active_run::measure;
use super::goal::Goal;
use super::options::TrafficOptions;
use super::values;
use crate::database::DatabaseOption;
use crate::runtime;
use crate::ui::options::{Format, FormatOption};
use crate::ui::{Verdict, output};

/// A proposal that fails its run is enlarged, and tried again.
const MAX_TRIES: usize = 3;
const DEFAULT_MAX_REFUSED: f64 = 0.001;

#[derive(Debug, Args)]
pub struct SizeOptions {
    /// Mean arrivals a second
    #[arg(long, value_name = "N", value_parser = values::rate, allow_hyphen_values = true)]
    rate: f64,
    #[command(flatten)]
    database: DatabaseOption,
    #[command(flatten)]
    format: FormatOption,
    #[command(flatten)]
    traffic: TrafficOptions,
    #[command(flatten)]
    goal: Goal,
}

pub fn run(options: &SizeOptions) -> Result<Verdict> {
    let format = options.format.text_or_json("size")?;
    let traffic = options.traffic.traffic();
    ensure!(
        traffic.burst <= MAX_BURST,
        "`size` models a --burst of at most {MAX_BURST}; `load` takes larger ones"
    );
    let goal = Goal {
        max_refused: options.goal.max_refused.or(Some(DEFAULT_MAX_REFUSED)),
        ..options.goal
    };
    let proposer = Proposer::new(options.rate, &traffic, goal);
    let (mut proposal, mut runs) = (proposer.propose(1), Vec::new());
    let database =
        (proposal.is_ok() && traffic.needs_database()).then_some(&options.database.choice);
    let interrupted = runtime::run_with_signal(database, async |database, mut signal| {
        while let Ok(scenario) = &proposal {
            let connections = scenario
                .connections
                .map(|count| format!(" connections={count}"));
            output::note(format_args!(
                "trying {}{}",
                scenario.pool,
                connections.unwrap_or_default()
            ));
            let measured = measure(scenario, database, &mut signal, &mut runs).await;
            if let Some(code) = measured.context("cannot confirm those settings here")? {
                return Ok(Some(code));
            }
            proposal = match runs.last().and_then(|run| goal.misses(run).pop()) {
                None => break,
                Some(miss) if runs.last().is_some_and(|run| run.offered == 0) => Err(miss),
                Some(miss) if runs.len() == MAX_TRIES => Err(format!(
                    "in the last of {MAX_TRIES} runs, each with more threads, {miss}"
                )),
                Some(_) => proposer.propose(scenario.pool.max + scenario.pool.max.div_ceil(4)),
            };
        }
        Ok(None)
    })?;
    let sizing = Sizing {
        goal,
        run: runs.pop(),
        failure: interrupted
            .map(|_| "the run that would confirm it was interrupted".into())
            .or(proposal.err()),
    };
    let verdict = interrupted.map_or(Verdict::of(sizing.failure.is_none()), Verdict::Interrupted);
    output::print(&match format {
        Format::Json => sizing.json()?,
        _ => sizing.text(),
    })?;
    Ok(verdict)
}
