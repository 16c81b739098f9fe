//! `unbounded-queue`: the pool's queue has no bound, which is Boot's default.
//!
//! # Why it is bad
//!
//! When tasks arrive faster than they end, they pile up in memory. Nothing is refused, so callers
//! see no sign of overload while the waits grow.
//!
//! # Example
//!
//! ```properties
//! spring.task.execution.pool.core-size=4
//! ```
//!
//! # Fix
//!
//! Bound the queue. Bound the threads too, since a full queue makes the pool grow.
//!
//! ```properties
//! spring.task.execution.pool.core-size=4
//! spring.task.execution.pool.max-size=8
//! spring.task.execution.pool.queue-capacity=100
//! ```

use super::{Facts, Finding};
use crate::executor::Settings;
use crate::limit::Limit;

const ID: &str = "unbounded-queue";

pub fn check(facts: &Facts<'_>, findings: &mut Vec<Finding>) {
    let Some(Settings { queue, .. }) = facts.pool() else {
        return;
    };
    if queue.value == Limit::Unbounded && !queue.is_invalid {
        let message = "the queue has no bound, so overload piles up in memory and nothing is refused: set pool.queue-capacity, and pool.max-size with it";
        findings.push(Finding::warning(ID, &queue.origin, message));
    }
}
