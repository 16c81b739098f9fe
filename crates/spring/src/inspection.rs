//! The entry points: from files to settings and findings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::config::{self, ClassPath, ConfigFile, Diagnostics, Environment, Problem, UnreadSource};
use crate::connections::Connections;
use crate::dispatch::Deployed;
use crate::executor::{self, Executor, Kind, Pool, Settings};
use crate::findings::{self, Facts, Finding};
use crate::input::Input;
use crate::request_threads::RequestThreads;

/// What a configuration means for Boot's own task executor.
#[derive(Debug)]
pub struct Inspection {
    /// The effective settings.
    pub settings: Settings,
    /// The executor that Boot makes from them.
    pub executor: Executor,
    /// Hikari's limits, if it is the application's pool of connections.
    pub connections: Connections,
    /// Tomcat's, if it is the application's web server.
    pub request_threads: RequestThreads,
    /// What is wrong or risky, with the fatal findings first.
    pub findings: Vec<Finding>,
    /// What was not read, or was read in a way that may surprise.
    pub notes: Vec<String>,
}

/// Inspects files on disk, or one directory that is taken as the class path. Later files override
/// earlier ones, and the process's environment variables override them all. With no `profiles`,
/// the configuration says which are active.
///
/// Fails if a file cannot be read or parsed. A value that Boot would refuse is a [`Finding`].
pub fn inspect(files: &[PathBuf], profiles: &[String]) -> Result<Inspection> {
    match files {
        [directory] if directory.is_dir() => {
            Inspection::of_class_path(directory, profiles, process_variables())
        }
        _ => {
            let files = files.iter().map(|file| ConfigFile::read(file));
            Inspection::of_files(files.collect::<Result<_>>()?, profiles, process_variables())
        }
    }
}

/// This process's environment variables.
pub fn process_variables() -> BTreeMap<String, String> {
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    std::env::vars_os()
        .map(|(name, value)| (text(name), text(value)))
        .collect()
}

impl Inspection {
    /// Like [`inspect`], for files that are already in memory and the given environment variables.
    /// Imports and the files of active profiles are still looked for on disk, beside each input's name.
    pub fn of(
        inputs: &[Input],
        profiles: &[String],
        variables: BTreeMap<String, String>,
    ) -> Result<Self> {
        let files = inputs.iter().map(ConfigFile::of_input);
        Self::of_files(files.collect::<Result<_>>()?, profiles, variables)
    }

    /// Finds the files as Boot would with `directory` as its class path and its working directory.
    /// Origins are named relative to it.
    pub fn of_class_path(
        directory: &Path,
        profiles: &[String],
        variables: BTreeMap<String, String>,
    ) -> Result<Self> {
        let class_path = ClassPath {
            base: directory,
            roots: vec![directory.into()],
            working_dir: Some(directory.into()),
            build_properties: BTreeMap::new(),
        };
        let mut diagnostics = Diagnostics::default();
        let environment =
            config::load_class_path(&class_path, profiles, variables, &mut diagnostics)?;
        // This is the whole class path, so what is not here stops Boot.
        diagnostics
            .problems
            .append(&mut diagnostics.missing_imports);
        if environment.file_properties().next().is_none() {
            ensure!(
                !directory.join("Chart.yaml").is_file(),
                "{} is a Helm chart: render it with `helm template`, save the application's file from its ConfigMap, and inspect that",
                directory.display()
            );
            let note = "no application.yml or application.properties here sets anything; name any other file, such as a ConfigMap, to have it read";
            diagnostics.notes.push(note.into());
        }
        Ok(Self::judge(&environment, profiles, diagnostics))
    }

    fn of_files(
        files: Vec<ConfigFile>,
        profiles: &[String],
        variables: BTreeMap<String, String>,
    ) -> Result<Self> {
        let mut diagnostics = Diagnostics::default();
        let environment = config::load_files(files, profiles, variables, &mut diagnostics)?;
        // The user takes this file for configuration, so Boot's defaults would be a wrong answer.
        if let Some(Problem {
            origin, message, ..
        }) = diagnostics.not_settings.first()
        {
            bail!("{origin}: {message}");
        }
        if let Some(origin) = diagnostics.templates.first() {
            let note =
                format!("{origin}: this is a Helm or Jinja template, whose values were left out");
            diagnostics.notes.push(note);
        }
        Ok(Self::judge(&environment, profiles, diagnostics))
    }

    fn judge(environment: &Environment, profiles: &[String], mut diagnostics: Diagnostics) -> Self {
        let binding = executor::bind(environment);
        let executor = Deployed::managed(binding.settings.executor());
        let findings = findings::find_all(&Facts {
            environment,
            diagnostics: &diagnostics,
            binding: &binding,
            executors: vec![(&executor, true)],
        });
        diagnostics
            .notes
            .append(&mut diagnostics.inactive_documents);
        for profile in profiles {
            if !environment.mentioned_profiles().contains(profile) {
                let note = format!("no document or file is for the profile {profile:?}");
                diagnostics.notes.push(note);
            }
        }
        diagnostics
            .notes
            .extend(environment.unread_source().map(UnreadSource::note));
        let mut executor = executor.executor;
        match (environment.why_unsettled(), &mut executor.kind) {
            // No key sets the policy.
            (Some(why), Kind::Pool(pool)) => {
                *pool = Pool {
                    policy: pool.policy.clone(),
                    ..Pool::unknown(&why)
                }
            }
            (Some(why), Kind::Virtual(limit)) => limit.value = Err(why),
            _ => {}
        }
        Self {
            executor,
            connections: Connections::configured(environment),
            request_threads: RequestThreads::of_tomcat(
                environment,
                binding.settings.virtual_threads.value,
            ),
            settings: binding.settings,
            findings,
            notes: diagnostics.notes,
        }
    }

    /// Whether any finding is fatal.
    pub fn boot_would_fail(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }
}
