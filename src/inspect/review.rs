//! Decides which findings are reported, and which of those fail the command.

use std::collections::BTreeMap;
use std::path::Path;

use spring_reader::{Excerpts, Finding, Project};

use super::InspectOptions;

/// A finding that nothing silences. Applications that share code share its findings.
pub struct Reported<'a> {
    pub finding: &'a Finding,
    /// The names of the applications that have it.
    pub applications: Vec<&'a str>,
    /// Its line, with anything that might be a secret masked.
    pub source: Option<String>,
    pub is_denied: bool,
}

pub struct Review<'a> {
    /// With the most severe first.
    pub reported: Vec<Reported<'a>>,
    /// How many findings `--allow` and comments left out.
    pub silenced: usize,
}

impl<'a> Review<'a> {
    pub fn of(project: &'a Project, root: &Path, options: &InspectOptions) -> Self {
        let mut excerpts = Excerpts::new(root);
        let mut reported: Vec<Reported<'_>> = Vec::new();
        // Where each distinct finding is in `reported`, or `None` if it is silenced.
        let mut positions = BTreeMap::new();
        for application in &project.applications {
            for finding in &application.findings {
                let id = finding.rule.id;
                let key = (id, finding.severity, &finding.origin, &finding.message);
                let position = positions.entry(key).or_insert_with(|| {
                    if options.allow.contains(&id) || excerpts.is_silenced(finding) {
                        return None;
                    }
                    reported.push(Reported {
                        finding,
                        applications: Vec::new(),
                        source: excerpts.quote(&finding.origin),
                        is_denied: options.deny.iter().any(|denial| denial.covers(finding)),
                    });
                    Some(reported.len() - 1)
                });
                if let Some(position) = *position {
                    let applications = &mut reported[position].applications;
                    applications.push(&application.name);
                    applications.dedup();
                }
            }
        }
        reported.sort_by_key(|it| it.finding.severity);
        Self {
            silenced: positions.len() - reported.len(),
            reported,
        }
    }

    pub fn passes(&self) -> bool {
        let fails = |it: &Reported<'_>| it.is_denied || it.finding.is_error();
        !self.reported.iter().any(fails)
    }
}
