//! The entry point for a whole project, and what it finds.

mod application;
mod notes;
mod report;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
pub use report::{Application, AsyncMethod, Project, RunsOn};

use crate::context::{Candidates, find_applications};
use crate::dispatch::AsyncClasses;
use crate::findings::unknown_profile;
use crate::inspection::Inspection;
use crate::modules::{self, Version};
use crate::program::Program;
use crate::source::Sources;

/// What the source cannot say about how a project is run.
#[derive(Debug, Default, Clone)]
pub struct Options {
    /// With none, the configuration says which are active.
    pub profiles: Vec<String>,
    /// Spring Boot's version, in place of that in the build files.
    pub boot: Option<Version>,
    /// What `availableProcessors()` returns. Without it, a size that depends on that is unknown.
    pub cpus: Option<u32>,
    /// The environment variables that the application is started with.
    pub variables: BTreeMap<String, String>,
}

/// What the applications of one repository share.
struct Repository<'a> {
    program: &'a Program<'a>,
    options: &'a Options,
    candidates: Candidates<'a>,
    async_classes: AsyncClasses<'a>,
    mentioned_profiles: BTreeSet<String>,
    notes: Vec<String>,
}

/// Reads a project's source and configuration, without building it. A directory with no source is
/// taken as a class path.
///
/// A source file that cannot be read or parsed is named in the notes. This fails only if the
/// directory cannot be read, or has no source and its configuration cannot.
pub fn inspect_project(dir: &Path, options: &Options) -> Result<Project> {
    let sources = Sources::read(dir)?;
    if sources.files.is_empty() {
        return inspect_class_path(dir, options, &sources);
    }
    let mut notes = Vec::new();
    let is_build_file =
        |path: &&String| modules::is_build_file(path.rsplit('/').next().unwrap_or(path));
    let build_files = Vec::from_iter(
        sources
            .other_files
            .iter()
            .filter(is_build_file)
            .map(PathBuf::from),
    );
    let modules = modules::read(dir, &build_files, &mut notes);
    let program = Program::new(&sources, &modules);
    let roots = find_applications(&program);
    let mut repository = Repository {
        program: &program,
        options,
        candidates: Candidates::find(&program),
        async_classes: AsyncClasses::find(&program),
        mentioned_profiles: BTreeSet::new(),
        notes,
    };
    let inspected = roots.iter().map(|root| repository.inspect(root));
    let mut applications = inspected.collect::<Result<Vec<_>>>()?;
    applications.sort_by_key(|application| application.methods.is_empty());

    repository
        .mentioned_profiles
        .extend(profiles_in_annotations(&program, &options.profiles));
    unknown_profile::check(
        &options.profiles,
        &repository.mentioned_profiles,
        &mut applications[0].findings,
    );
    for application in &mut applications {
        application.findings.sort_by_key(|finding| finding.severity);
    }
    Ok(Project {
        applications,
        notes: repository.into_notes(&roots),
        source_files: sources.files.len(),
    })
}

fn inspect_class_path(dir: &Path, options: &Options, sources: &Sources) -> Result<Project> {
    let mut inspection =
        Inspection::of_class_path(dir, &options.profiles, options.variables.clone())?;
    inspection.notes.extend(notes::skipped(sources));
    Ok(inspection.into())
}

/// The profiles that a `@Profile` anywhere in the repository names. They only matter if some were chosen.
fn profiles_in_annotations(program: &Program<'_>, chosen: &[String]) -> Vec<String> {
    let files = program
        .sources
        .mentioning("Profile")
        .filter(|_| !chosen.is_empty());
    // A name may stand in a constant, so the chosen ones are also looked for as literals anywhere.
    let is_literal =
        |name: &&String| {
            program.sources.files.iter().any(|file| {
                file.text.contains(&format!("\"{name}\"")) && file.text.contains("PROFILE")
            })
        };
    let arguments = files
        .flat_map(|file| file.text.split("@Profile(").skip(1))
        .filter_map(|rest| rest.lines().next());
    let literals = arguments.flat_map(|line| line.split('"').skip(1).step_by(2));
    let names = literals
        .flat_map(|expression| expression.split(['!', '&', '|', '(', ')', ' ']))
        .map(str::to_owned);
    names
        .chain(chosen.iter().filter(is_literal).cloned())
        .collect()
}
