//! `load`.

use std::pin::Pin;

use anyhow::{Context, Result, bail, ensure};
use bounded_executor::{Builder, Executor, Snapshot};
use humantime::format_duration;
use spring_reader::Settings;

use super::report::Report;
use super::{Body, Ending, LoadOptions, Run, Trial};
use crate::database::LabDatabase;
use crate::inspect::configure_pool;
use crate::ui::options::Format;
use crate::ui::text::visible;
use crate::ui::{Verdict, output};
use crate::{resources, session};

pub fn run(load: &LoadOptions) -> Result<Verdict> {
    let format = load.format.text_or_json("load")?;
    let page = load.html.page_file(&load.config)?;
    let connections = load.connections()?;
    let settings = (!load.config.is_empty())
        .then(|| configured(load))
        .transpose()?;
    let new_pool = || {
        let pool = Executor::builder("load");
        match &settings {
            Some(settings) => load.pool.overlay(configure_pool(pool, settings)),
            None => load.pool.apply(pool),
        }
    };
    let mut report = Report {
        options: load,
        pool: new_pool().build().context("invalid pool")?.snapshot(),
        connections,
        runs: Vec::new(),
    };
    output::note(format_args!("pool: {}", report.pool()));
    output::note(format_args!("work: {}", report.work()));

    let ended = session::run_with_signal(
        connections.map(|_| &load.database.choice),
        async |database, signal| {
            sweep(
                load,
                new_pool,
                &report.pool,
                database.zip(connections),
                signal,
                &mut report.runs,
            )
            .await
        },
    );
    // Even after an error: the rates before it were measured.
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

fn configured(load: &LoadOptions) -> Result<Settings> {
    let inspection = spring_reader::inspect(&load.config, &load.profile)?;
    for note in &inspection.notes {
        output::note(visible(&format!("note: {note}")));
    }
    for finding in inspection.findings.iter().filter(|finding| !finding.fatal) {
        output::note(visible(&format!(
            "warning: {}: {}",
            finding.origin, finding.message
        )));
    }
    if let Some(finding) = inspection.findings.iter().find(|finding| finding.fatal) {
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
    load: &LoadOptions,
    new_pool: impl Fn() -> Builder,
    limits: &Snapshot,
    database: Option<(&LabDatabase, usize)>,
    mut signal: Pin<&mut dyn Future<Output = u8>>,
    runs: &mut Vec<Run>,
) -> Result<Option<u8>> {
    for &rate in &load.rates {
        let body = tokio::select! {
            body = Body::prepare(load.work, database) => body?,
            code = &mut signal => return Ok(Some(code)),
        };
        let trial = Trial::start(new_pool(), limits, body, rate, load)?;
        output::note(format_args!(
            "offering {rate} a second for {}",
            format_duration(load.window)
        ));
        let bar = output::progress_bar(load.window.as_millis() as u64);
        let watched = trial.watch(|elapsed| {
            bar.set_position(elapsed.min(load.window).as_millis() as u64);
            if elapsed > load.window {
                bar.set_message("draining");
            }
        });
        let code = tokio::select! {
            () = watched => None,
            code = &mut signal => Some(code),
        };
        let run = runs.push_mut(trial.finish(code.is_some()).await?);
        if code.is_some() {
            return Ok(code);
        }
        // The figures would pass for the pool's, when they are the machine's or the server's.
        ensure!(run.ending != Ending::NoThread, resources::NO_THREAD);
        if let Some(cause) = &run.connect_failure {
            bail!("{cause}\nCheck that the server is up, and has room for --connections.");
        }
    }
    Ok(None)
}
