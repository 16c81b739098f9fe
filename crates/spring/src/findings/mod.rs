//! What is wrong or risky in a configuration, with one file for each finding.
//!
//! To add one, write a file like `unbounded_queue.rs`, list its `check` in [`CHECKS`], and give it
//! a row in docs/inspect.md. A test runs the example and the fix that each file opens with.

mod await_without_period;
mod bare_duration;
mod invalid_value;
mod max_below_core;
mod max_unreachable;
mod unbounded_queue;
mod unbounded_threads;
mod unknown_key;
mod unresolved_placeholder;
mod virtual_threads;

use crate::config::{Diagnostics, Environment, Origin};
use crate::executor::{Binding, Settings};

/// In the order of the report, which starts with those that make Boot fail.
const CHECKS: &[fn(&Facts<'_>, &mut Vec<Finding>)] = &[
    invalid_value::check,
    max_below_core::check,
    unknown_key::check_indentation,
    unresolved_placeholder::check,
    unknown_key::check,
    bare_duration::check,
    await_without_period::check,
    virtual_threads::check,
    unbounded_queue::check,
    max_unreachable::check,
    unbounded_threads::check,
];

/// Something that is wrong or risky in a configuration.
#[derive(Debug)]
pub struct Finding {
    /// The name of its kind, such as `unbounded-queue`.
    pub id: &'static str,
    /// The place to change.
    pub origin: Origin,
    /// What will happen, and how to fix it.
    pub message: String,
    /// Boot itself would fail.
    pub fatal: bool,
}

impl Finding {
    fn warning(id: &'static str, origin: &Origin, message: impl Into<String>) -> Self {
        Self {
            id,
            origin: origin.clone(),
            message: message.into(),
            fatal: false,
        }
    }

    fn fatal(id: &'static str, origin: &Origin, message: impl Into<String>) -> Self {
        Self {
            fatal: true,
            ..Self::warning(id, origin, message)
        }
    }
}

/// All that a check may look at.
pub struct Facts<'a> {
    pub environment: &'a Environment,
    pub diagnostics: &'a Diagnostics,
    pub binding: &'a Binding,
}

impl Facts<'_> {
    fn settings(&self) -> &Settings {
        &self.binding.settings
    }

    /// The settings, if Boot makes a pool from them. With virtual threads it makes none.
    fn pool(&self) -> Option<&Settings> {
        Some(self.settings()).filter(|settings| !settings.virtual_threads.value)
    }
}

pub fn find_all(facts: &Facts<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for check in CHECKS {
        check(facts, &mut findings);
    }
    findings
}
