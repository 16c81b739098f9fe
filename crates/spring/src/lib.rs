//! Reads Spring Boot's configuration as Boot 3.5 does, and says what its pool will do.
//!
//! The files hold passwords, so no value leaves this module unless it is one of the pool's own.

mod binding;
mod convert;
mod doubts;
mod environment;
mod findings;
pub mod input;
mod ladder;
mod placeholders;
mod profiles;
mod properties;
mod source;
pub mod suggest;
mod yaml;

use std::path::PathBuf;

use anyhow::Result;

pub use binding::{Setting, Settings};
pub use convert::Span;
pub use findings::Finding;
pub use ladder::{Admission, Ladder, Step};
pub use source::Origin;

/// Java's largest `int`, which Boot uses for "no limit".
pub const NO_LIMIT: i32 = i32::MAX;

pub struct Inspection {
    pub settings: Settings,
    pub findings: Vec<Finding>,
    /// What was not read, or was read in a way that may surprise.
    pub notes: Vec<String>,
}

impl Inspection {
    pub fn of(
        inputs: &[input::Input],
        profiles: &[String],
        variables: std::collections::BTreeMap<String, String>,
    ) -> Result<Self> {
        environment::Environment::of(inputs, profiles, variables).map(examine)
    }

    pub fn boot_would_fail(&self) -> bool {
        self.findings.iter().any(|finding| finding.fatal)
    }
}

/// Later files override earlier ones, and the process's environment overrides them all.
pub fn inspect(files: &[PathBuf], profiles: &[String]) -> Result<Inspection> {
    let variables = std::env::vars_os().map(|(name, value)| {
        (
            name.to_string_lossy().into(),
            value.to_string_lossy().into(),
        )
    });
    Ok(examine(environment::Environment::load(
        files,
        profiles,
        variables.collect(),
    )?))
}

fn examine(mut environment: environment::Environment) -> Inspection {
    let mut findings = std::mem::take(&mut environment.findings);
    let settings = binding::bind(&environment, &mut findings);
    findings::review(&settings, &mut findings);
    Inspection {
        settings,
        findings,
        notes: environment.notes,
    }
}
