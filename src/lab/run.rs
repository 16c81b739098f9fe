//! The default command, `run` and `controls`.

use anyhow::{Context, Result};
use bounded_executor::Executor;

use super::harness::{Experiment, Harness, Mode, Record};
use super::options::{ChapterOptions, CommonOptions, ControlsOptions, RunOptions};
use super::{experiments, report};
use crate::runtime;
use crate::ui::options::{Format, PoolOptions};
use crate::ui::{Verdict, output};

pub fn chapter(options: &ChapterOptions) -> Result<Verdict> {
    run_experiments(
        Mode::Checks,
        experiments::CHAPTER.to_vec(),
        &options.common,
        options.pool,
    )
}

pub fn run(options: &RunOptions) -> Result<Verdict> {
    let chosen = experiments::select(&options.names)?;
    run_experiments(Mode::Checks, chosen, &options.common, options.pool)
}

pub fn controls(options: &ControlsOptions) -> Result<Verdict> {
    let chosen = experiments::select(&options.names)?;
    run_experiments(
        Mode::Controls,
        chosen,
        &options.common,
        PoolOptions::default(),
    )
}

fn run_experiments(
    mode: Mode,
    experiments: Vec<&'static Experiment>,
    options: &CommonOptions,
    pool: PoolOptions,
) -> Result<Verdict> {
    pool.apply(Executor::builder("orders"))
        .build()
        .context("invalid pool")?;
    let format = options.format.for_checks()?;
    let page = options.html.page_file(&[])?;
    let needs_database = experiments
        .iter()
        .any(|experiment| experiment.needs_database);
    let repeats = options.repeat.map_or(1, Into::into);
    let mut record = Record {
        mode,
        ..Record::default()
    };
    let interrupted = runtime::run(
        needs_database.then_some(&options.database.choice),
        async |database| {
            let mut harness = Harness::new(pool, database);
            let progress = options.repeat.map(|_| output::progress_bar(repeats.into()));
            for _ in 0..repeats {
                record.add(harness.run_all(mode, &experiments).await?);
                if let Some(progress) = &progress {
                    progress.set_message(format!(
                        "{} of {} runs failed",
                        record.failed_runs, record.runs
                    ));
                    progress.inc(1);
                }
            }
            Ok(())
        },
    )?;
    if record.runs > 0 {
        output::print(&match format {
            Format::Json => report::json::checks(&record)?,
            Format::Junit => report::junit::checks(&record)?,
            _ => report::text::checks(&record),
        })?;
        output::note(report::text::summary(&record));
        if let Some(page) = page {
            page.write(report::html::checks(&record))?;
        }
    }
    Ok(interrupted.map_or(Verdict::of(record.failed_runs == 0), Verdict::Interrupted))
}
