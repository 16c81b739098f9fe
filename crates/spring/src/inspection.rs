//! The entry points: from files to settings and findings.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use crate::config::{self, Diagnostics};
use crate::executor::{self, Settings};
use crate::findings::{self, Facts, Finding};
use crate::input::Input;

/// What a configuration means for Boot's own task executor.
#[derive(Debug)]
pub struct Inspection {
    /// The effective settings.
    pub settings: Settings,
    /// What is wrong or risky, with the fatal findings first.
    pub findings: Vec<Finding>,
    /// What was not read, or was read in a way that may surprise.
    pub notes: Vec<String>,
}

/// Inspects files on disk. Later files override earlier ones, and the process's environment
/// variables override them all. With no `profiles`, the configuration says which are active.
///
/// Fails if a file cannot be read or parsed. A value that Boot would refuse is a [`Finding`].
pub fn inspect(files: &[PathBuf], profiles: &[String]) -> Result<Inspection> {
    let inputs = files
        .iter()
        .map(|file| config::read_file(file))
        .collect::<Result<Vec<_>>>()?;
    let variables = std::env::vars_os().map(|(name, value)| {
        (
            name.to_string_lossy().into(),
            value.to_string_lossy().into(),
        )
    });
    Inspection::of(&inputs, profiles, variables.collect())
}

impl Inspection {
    /// Like [`inspect`], for files that are already in memory and the given environment variables.
    /// The files of active profiles are still looked for on disk, beside each input's name.
    pub fn of(
        inputs: &[Input],
        profiles: &[String],
        variables: BTreeMap<String, String>,
    ) -> Result<Self> {
        let mut diagnostics = Diagnostics::default();
        let environment = config::load(inputs, profiles, variables, &mut diagnostics)?;
        let binding = executor::bind(&environment);
        let findings = findings::find_all(&Facts {
            environment: &environment,
            diagnostics: &diagnostics,
            binding: &binding,
        });
        Ok(Self {
            settings: binding.settings,
            findings,
            notes: diagnostics.notes,
        })
    }

    /// Whether any finding is fatal.
    pub fn boot_would_fail(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }
}
