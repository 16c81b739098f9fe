//! Runs `load`: chooses the settings, runs the sweep, and prints the report.

use anyhow::{Result, anyhow};

use super::active_run::measure;
use super::report::Report;
use super::settings::Settings;
use super::{LoadOptions, configured, sweep};
use crate::runtime;
use crate::ui::options::Format;
use crate::ui::text::visible;
use crate::ui::{Verdict, output};

pub fn run(options: &LoadOptions) -> Result<Verdict> {
    let format = options.format.text_or_json("load")?;
    let page = options.html.page_file(&options.project.config)?;
    let (executor, settings) = settings(options).map_err(|error| {
        // An error can name one of the project's files, and such a name can hold any character.
        anyhow!(Vec::from_iter(format!("{error:#}").lines().map(visible)).join("\n"))
    })?;
    let scenarios = sweep::scenarios(options, &settings)?;
    let mut report = Report {
        scenarios: &scenarios,
        executor,
        sources: &settings.sources,
        goal: options.goal,
        runs: Vec::new(),
    };
    report.heading().into_iter().for_each(output::note);

    let database = settings
        .traffic
        .needs_database()
        .then_some(&options.database.choice);
    let ended = runtime::run_with_signal(database, async |database, mut signal| {
        for scenario in &scenarios {
            if let Some(code) = measure(scenario, database, &mut signal, &mut report.runs).await? {
                return Ok(Some(code));
            }
        }
        Ok(None)
    });
    // Report the runs that were measured, even if a later one ended in an error.
    if !report.runs.is_empty() {
        output::print(&match format {
            Format::Json => report.json()?,
            _ => report.text(),
        })?;
        if let Some(page) = page {
            page.write(report.html())?;
        }
    }
    let is_met = report
        .runs
        .iter()
        .all(|run| options.goal.misses(run).is_empty());
    Ok(ended?.map_or(Verdict::of(is_met), Verdict::Interrupted))
}

/// With the name of the project's executor, if they come from one.
fn settings(options: &LoadOptions) -> Result<(Option<String>, Settings)> {
    let configured = (!options.project.config.is_empty())
        .then(|| configured::read(&options.project))
        .transpose()?;
    let settings = Settings::choose(options, configured.as_ref())?;
    Ok((
        configured.map(|configured| configured.executor.name),
        settings,
    ))
}
