//! What is wrong or risky in a configuration, with one file for each finding.
//!
//! To add one, write a file like `unbounded_queue.rs`, list its `check` in [`CHECKS`], and give it
//! a row in docs/inspect.md. A test runs the example and the fix that each file opens with.

mod await_without_period;
mod bare_duration;
mod invalid_value;
mod max_below_core;
mod max_unreachable;
mod rule;
mod unbounded_queue;
mod unbounded_threads;
mod unknown_key;
mod unresolved_placeholder;
mod virtual_threads;

pub use rule::{Code, Finding, Rule, Severity};

use crate::config::{Diagnostics, Environment};
use crate::executor::{Binding, Settings};

/// Every kind of finding.
pub const RULES: &[&Rule] = &[
    &await_without_period::RULE,
    &bare_duration::RULE,
    &invalid_value::RULE,
    &max_below_core::RULE,
    &max_unreachable::RULE,
    &unbounded_queue::RULE,
    &unbounded_threads::RULE,
    &unknown_key::RULE,
    &unresolved_placeholder::RULE,
    &virtual_threads::RULE,
];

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
