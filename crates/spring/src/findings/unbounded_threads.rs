//! `unbounded-threads`: the queue has a bound, and the number of threads has none.
//!
//! # Why it is bad
//!
//! Once the queue is full, every further task starts a thread. Nothing is refused until the machine
//! runs out of threads or memory.
//!
//! # Example
//!
//! ```properties
//! spring.task.execution.pool.queue-capacity=100
//! ```
//!
//! # Fix
//!
//! Set a maximum.
//!
//! ```properties
//! spring.task.execution.pool.queue-capacity=100
//! spring.task.execution.pool.max-size=16
//! ```

use super::{Facts, Finding};
use crate::config::Origin;
use crate::executor::Settings;
use crate::limit::Limit;

const ID: &str = "unbounded-threads";

pub fn check(facts: &Facts<'_>, findings: &mut Vec<Finding>) {
    let Some(Settings { max, queue, .. }) = facts.pool() else {
        return;
    };
    if queue.is_invalid || max.is_invalid {
        return;
    }
    if queue.value != Limit::Unbounded && max.value == Limit::Unbounded {
        // A default has no line to point at.
        let origin = match &max.origin {
            Origin::Default => &queue.origin,
            written => written,
        };
        let message = "once the queue is full every task starts a thread, with no limit, and nothing is refused: set pool.max-size";
        findings.push(Finding::warning(ID, origin, message));
    }
}
