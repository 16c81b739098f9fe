//! The default command and `run`.

use anyhow::{Context, Result};
use bounded_executor::Executor;

use super::{Verdict, session};
use crate::cli::Options;
use crate::harness::{Experiment, Harness, Record};
use crate::{output, report};

pub fn run(experiments: Vec<&'static Experiment>, options: &Options) -> Result<Verdict> {
    options
        .pool
        .apply(Executor::builder("orders"))
        .build()
        .context("invalid pool")?;
    let needs_database = experiments
        .iter()
        .any(|experiment| experiment.needs_database);
    let repeats = options.repeat.map_or(1, Into::into);
    let mut record = Record::default();
    let interrupted = session::run(
        needs_database.then_some(&options.database),
        async |database| {
            let mut harness = Harness::new(options.pool, database);
            let progress = options.repeat.map(|_| output::progress_bar(repeats.into()));
            for _ in 0..repeats {
                let mut trials = Vec::new();
                for experiment in &experiments {
                    trials.push(harness.run(experiment, None).await?);
                }
                harness.forget_executors();
                record.add(trials);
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
        output::print(&report::text::checks(&record))?;
        output::note(report::text::summary(&record));
    }
    Ok(interrupted.map_or(Verdict::of(record.failed_runs == 0), Verdict::Interrupted))
}
