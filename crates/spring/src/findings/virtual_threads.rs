//! `virtual-threads`: virtual threads are on, so Boot makes no pool.
//!
//! # Why it is bad
//!
//! Every `pool.*` key is ignored. Each task gets a thread at once, so a size that was meant to
//! protect a database or a service no longer does.
//!
//! # Example
//!
//! ```properties
//! spring.threads.virtual.enabled=true
//! spring.task.execution.pool.core-size=4
//! ```
//!
//! # Fix
//!
//! Bound the tasks with `simple.concurrency-limit`, though the warning then stays. Or turn virtual
//! threads off, to get the pool back.
//!
//! ```properties
//! spring.threads.virtual.enabled=false
//! spring.task.execution.pool.core-size=4
//! ```

use super::{Facts, Finding};

const ID: &str = "virtual-threads";

pub fn check(facts: &Facts<'_>, findings: &mut Vec<Finding>) {
    let virtual_threads = &facts.settings().virtual_threads;
    if virtual_threads.value {
        let message = "virtual threads are on, so every pool.* key is ignored and each task gets a thread: bound them with simple.concurrency-limit";
        findings.push(Finding::warning(ID, &virtual_threads.origin, message));
    }
}
