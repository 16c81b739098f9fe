//! Finds the application and the executor that `--config` means.

use anyhow::{Result, bail};
use spring_reader::{Application, Executor, Project, RunsOn};

use super::options::ProjectOptions;
use crate::inspect::Subject;
use crate::ui::output;
use crate::ui::text::visible;

/// The findings that mean that the pool, or the application around it, does not start.
const STOPS_BOOT: [&str; 2] = ["invalid-value", "max-below-core"];

pub struct Configured {
    pub application: Application,
    pub executor: Executor,
}

/// Prints the reader's notes, and the warnings about configuration and pools.
pub fn read(options: &ProjectOptions) -> Result<Configured> {
    let mut project =
        Subject::of(&options.config)?.read(&options.profile, options.boot, options.cpus)?;
    for note in &project.notes {
        output::note(visible(&format!("note: {note}")));
    }
    let (position, executor) = choose(&project, options)?;
    let application = project.applications.swap_remove(position);
    if let Some(finding) = application
        .findings
        .iter()
        .find(|finding| STOPS_BOOT.contains(&finding.rule.id))
    {
        bail!(
            "Boot would fail on this configuration: {}: {}",
            finding.origin,
            finding.message
        );
    }
    // Those in code can be hundreds, and `inspect` shows them better.
    for finding in application
        .findings
        .iter()
        .filter(|finding| finding.class.is_none())
    {
        output::note(visible(&format!(
            "warning: {}: {}",
            finding.origin, finding.message
        )));
    }
    Ok(Configured {
        application,
        executor,
    })
}

fn choose(project: &Project, options: &ProjectOptions) -> Result<(usize, Executor)> {
    let applications = Vec::from_iter(project.applications.iter().enumerate().filter(
        |(_, application)| {
            options
                .application
                .as_ref()
                .is_none_or(|wanted| *wanted.trim_end_matches('/') == application.name)
        },
    ));
    if applications.is_empty() {
        bail!(
            "--application must be one of {}",
            listed(
                project
                    .applications
                    .iter()
                    .map(|application| &application.name)
            )
        );
    }
    let all = Vec::from_iter(applications.iter().flat_map(|&(position, application)| {
        application
            .executors
            .iter()
            .map(move |executor| (position, executor.clone()))
    }));
    let is_used = |(position, executor): &(usize, Executor)| {
        let methods = &project.applications[*position].methods;
        // Configuration alone has only Boot's own executor.
        project.source_files == 0 || methods.iter().any(|method| matches!(&method.runs_on, RunsOn::Executor(name) if *name == executor.name))
    };
    let is_meant = |candidate: &&(usize, Executor)| {
        options
            .executor
            .as_ref()
            .map_or_else(|| is_used(candidate), |wanted| *wanted == candidate.1.name)
    };
    let meant = Vec::from_iter(all.iter().filter(is_meant));
    let names = listed(all.iter().map(|(_, executor)| &executor.name));
    let mut methods = applications
        .iter()
        .flat_map(|(_, application)| &application.methods);
    let unsettled = methods.find_map(|method| match &method.runs_on {
        RunsOn::Unknown(why) if options.executor.is_none() => Some((method, why)),
        _ => None,
    });
    match (&meant[..], unsettled) {
        (_, Some((method, why))) => bail!(
            "the executor of {}.{} is not known, because {why}. Give --executor, one of {names}",
            method.class,
            method.name
        ),
        ([only], _) => Ok((*only).clone()),
        ([], _) if all.is_empty() => {
            bail!("the project has no executor; `chapter31 inspect` says why")
        }
        ([], _) if options.executor.is_some() => bail!("--executor must be one of {names}"),
        ([], _) => bail!("no @Async method runs on an executor. Give --executor, one of {names}"),
        ([(first, _), .., (last, _)], _) if first != last => {
            bail!(
                "several applications have such an executor. Give --application, one of {}",
                listed(
                    meant
                        .iter()
                        .map(|(position, _)| &project.applications[*position].name)
                )
            )
        }
        _ => bail!(
            "the @Async methods use several executors. Give --executor, one of {}",
            listed(meant.iter().map(|(_, executor)| &executor.name))
        ),
    }
}

fn listed<'a>(names: impl Iterator<Item = &'a String>) -> String {
    Vec::from_iter(std::collections::BTreeSet::from_iter(
        names.map(String::as_str),
    ))
    .join(", ")
}
