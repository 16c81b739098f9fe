//! The default command, `run` and `controls`.

use anyhow::{Context, Result};
use bounded_executor::Executor;

use super::{Verdict, session};
use crate::cli::{Format, Options};
use crate::lab::harness::{Experiment, Harness, Mode, Record};
use crate::{output, report};

pub fn run(
    mode: Mode,
    experiments: Vec<&'static Experiment>,
    options: &Options,
) -> Result<Verdict> {
    options
        .pool
        .apply(Executor::builder("orders"))
        .build()
        .context("invalid pool")?;
    let page = options.page(&[])?;
    let needs_database = experiments
        .iter()
        .any(|experiment| experiment.needs_database);
    let repeats = options.repeat.map_or(1, Into::into);
    let mut record = Record {
        mode,
        ..Record::default()
    };
    let interrupted = session::run(
        needs_database.then_some(&options.database),
        async |database| {
            let mut harness = Harness::new(options.pool, database);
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
        output::print(&match options.format {
            Format::Text => report::text::checks(&record),
            Format::Json => report::json::checks(&record)?,
            Format::Junit => report::junit::checks(&record)?,
        })?;
        output::note(report::text::summary(&record));
        if let Some(page) = page {
            page.write(report::html::checks(&record))?;
        }
    }
    Ok(interrupted.map_or(Verdict::of(record.failed_runs == 0), Verdict::Interrupted))
}
