//! What is wrong or risky in a project, with one file for each finding.
//!
//! To add one, write a file like `unbounded_queue.rs`, list its `RULE` in [`RULES`] and its `check`
//! in [`CHECKS`] or [`CODE_CHECKS`], and give it a row in docs/inspect.md. A test runs the example
//! and the fix that each rule has.

mod ambiguous_executor;
mod async_in_transaction;
mod async_not_enabled;
mod await_without_period;
mod bare_duration;
mod connections_short;
mod context_lost;
mod facts;
mod ignored_settings;
mod illegal_return_type;
mod invalid_value;
mod large_queue;
mod max_below_core;
mod max_unreachable;
mod multiple_configurers;
mod not_a_bean;
mod rule;
mod self_invocation;
mod silent_discard;
mod unbounded_queue;
mod unbounded_threads;
mod uninitialized_executor;
mod unknown_executor;
mod unknown_key;
pub mod unknown_profile;
mod unmanaged_executor;
mod unproxied_method;
mod unread_future;
mod unresolved_placeholder;
mod virtual_threads;
mod waits_in_transaction;
mod waits_on_own_pool;

pub use facts::{CodeFacts, Facts};
pub use rule::{Code, Finding, Rule, Severity};

/// Every kind of finding.
pub const RULES: &[&Rule] = &[
    &ambiguous_executor::RULE,
    &async_in_transaction::RULE,
    &async_not_enabled::RULE,
    &await_without_period::RULE,
    &bare_duration::RULE,
    &connections_short::RULE,
    &context_lost::RULE,
    &ignored_settings::RULE,
    &illegal_return_type::RULE,
    &invalid_value::RULE,
    &large_queue::RULE,
    &max_below_core::RULE,
    &max_unreachable::RULE,
    &multiple_configurers::RULE,
    &not_a_bean::RULE,
    &self_invocation::RULE,
    &silent_discard::RULE,
    &unbounded_queue::RULE,
    &unbounded_threads::RULE,
    &uninitialized_executor::RULE,
    &unknown_executor::RULE,
    &unknown_key::RULE,
    &unknown_profile::RULE,
    &unmanaged_executor::RULE,
    &unproxied_method::RULE,
    &unread_future::RULE,
    &unresolved_placeholder::RULE,
    &virtual_threads::RULE,
    &waits_in_transaction::RULE,
    &waits_on_own_pool::RULE,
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
    silent_discard::check,
    large_queue::check,
];

const CODE_CHECKS: &[fn(&CodeFacts<'_, '_>, &mut Vec<Finding>)] = &[
    ambiguous_executor::check,
    async_in_transaction::check,
    async_not_enabled::check,
    connections_short::check,
    context_lost::check,
    ignored_settings::check,
    illegal_return_type::check,
    multiple_configurers::check,
    not_a_bean::check,
    self_invocation::check,
    uninitialized_executor::check,
    unknown_executor::check,
    unmanaged_executor::check,
    unproxied_method::check,
    unread_future::check,
    waits_in_transaction::check,
    waits_on_own_pool::check,
];

pub fn in_code(code: &CodeFacts<'_, '_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for check in CODE_CHECKS {
        check(code, &mut findings);
    }
    findings
}

pub fn find_all(facts: &Facts<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for check in CHECKS {
        check(facts, &mut findings);
    }
    findings
}
