//! `max-unreachable`: a maximum above the core size is set, and the queue has no bound.
//!
//! # Why it is bad
//!
//! A pool grows past its core size only when its queue is full. This queue never is, so the pool
//! has fewer threads than its author expects.
//!
//! # Example
//!
//! ```properties
//! spring.task.execution.pool.core-size=4
//! spring.task.execution.pool.max-size=32
//! ```
//!
//! # Fix
//!
//! Bound the queue.
//!
//! ```properties
//! spring.task.execution.pool.core-size=4
//! spring.task.execution.pool.max-size=32
//! spring.task.execution.pool.queue-capacity=100
//! ```

use super::{Facts, Finding};
use crate::config::Origin;
use crate::executor::Settings;
use crate::limit::Limit;

const ID: &str = "max-unreachable";

pub fn check(facts: &Facts<'_>, findings: &mut Vec<Finding>) {
    let Some(Settings {
        core, max, queue, ..
    }) = facts.pool()
    else {
        return;
    };
    let is_max_set = max.origin != Origin::Default && !max.is_invalid;
    if queue.value == Limit::Unbounded && !queue.is_invalid && is_max_set && max.value > core.value
    {
        let message = format!(
            "pool.max-size ({}) is never reached, as the pool grows past its core size only when the queue is full: set pool.queue-capacity",
            max.value.to_java_int()
        );
        findings.push(Finding::warning(ID, &max.origin, message));
    }
}
