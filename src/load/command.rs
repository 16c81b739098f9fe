//! Runs `load`: builds the pool, sweeps the rates, and prints the report.

use std::pin::Pin;

use anyhow::{Context, Result, bail, ensure};
use bounded_executor::{Builder, Executor, Snapshot};
use humantime::format_duration;
use spring_reader::Settings;

use super::report::Report;
use super::{ActiveRun, LoadOptions, PreparedWork, Run, StopReason};
use crate::database::LabDatabase;
use crate::inspect::configure_pool;
use crate::ui::options::Format;
use crate::ui::text::visible;
use crate::ui::{Verdict, output};
use crate::{resources, runtime};

pub fn run(options: &LoadOptions) -> Result<Verdict> {
    let format = options.format.text_or_json("load")?;
    let page = options.html.page_file(&options.config)?;
    let connections = options.connections()?;
    let settings = (!options.config.is_empty())
        .then(|| configured(options))
        .transpose()?;
    let new_pool = || {
        let pool = Executor::builder("load");
        match &settings {
            Some(settings) => options.pool.overlay(configure_pool(pool, settings)),
            None => options.pool.apply(pool),
        }
    };
    let mut report = Report {
        options,
        pool: new_pool().build().context("invalid pool")?.snapshot(),
        connections,
        runs: Vec::new(),
    };
    output::note(format_args!("pool: {}", report.pool()));
    output::note(format_args!("work: {}", report.work()));

    let ended = runtime::run_with_signal(
        connections.map(|_| &options.database.choice),
        async |database, signal| {
            sweep(
                options,
                new_pool,
                &report.pool,
                database.zip(connections),
                signal,
                &mut report.runs,
            )
            .await
        },
    );
    // Report the rates that were measured, even if a later one ended in an error.
    if !report.runs.is_empty() {
        output::print(&match format {
            Format::Json => report.json()?,
            _ => report.text(),
        })?;
        if let Some(page) = page {
            page.write(report.html())?;
        }
    }
    Ok(ended?.map_or(Verdict::Held, Verdict::Interrupted))
}

/// The pool's settings from `--config`. Prints the reader's notes and warnings.
fn configured(options: &LoadOptions) -> Result<Settings> {
    let inspection = spring_reader::inspect(&options.config, &options.profile)?;
    for note in &inspection.notes {
        output::note(visible(&format!("note: {note}")));
    }
    for finding in inspection
        .findings
        .iter()
        .filter(|finding| !finding.is_error())
    {
        output::note(visible(&format!(
            "warning: {}: {}",
            finding.origin, finding.message
        )));
    }
    if let Some(finding) = inspection
        .findings
        .iter()
        .find(|finding| finding.is_error())
    {
        let cause = visible(&format!("{}: {}", finding.origin, finding.message));
        bail!("Boot would fail on this configuration: {cause}");
    }
    let virtual_threads = &inspection.settings.virtual_threads;
    ensure!(
        !virtual_threads.value,
        "{}: virtual threads are on, so Boot makes no pool to put under load",
        visible(&virtual_threads.origin.to_string())
    );
    Ok(inspection.settings)
}

/// Adds a run for each rate. Returns the exit code of a signal that cut it short.
async fn sweep(
    options: &LoadOptions,
    new_pool: impl Fn() -> Builder,
    limits: &Snapshot,
    database: Option<(&LabDatabase, usize)>,
    mut signal: Pin<&mut dyn Future<Output = u8>>,
    runs: &mut Vec<Run>,
) -> Result<Option<u8>> {
    for &rate in &options.rates {
        let work = tokio::select! {
            work = PreparedWork::prepare(options.work, database) => work?,
            code = &mut signal => return Ok(Some(code)),
        };
        let active = ActiveRun::start(new_pool(), limits, work, rate, options)?;
        output::note(format_args!(
            "offering {rate} a second for {}",
            format_duration(options.window)
        ));
        let bar = output::progress_bar(options.window.as_millis() as u64);
        let watched = active.watch(|elapsed| {
            bar.set_position(elapsed.min(options.window).as_millis() as u64);
            if elapsed > options.window {
                bar.set_message("draining");
            }
        });
        let code = tokio::select! {
            () = watched => None,
            code = &mut signal => Some(code),
        };
        let run = runs.push_mut(active.finish(code.is_some()).await?);
        if code.is_some() {
            return Ok(code);
        }
        // A shortage of threads or connections is an error. Otherwise a reader would take the
        // limits of the machine or the server for those of the pool.
        ensure!(
            run.stop_reason != StopReason::NoThread,
            resources::NO_THREAD
        );
        if let Some(cause) = &run.connect_failure {
            bail!("{cause}\nCheck that the server is up, and has room for --connections.");
        }
    }
    Ok(None)
}
