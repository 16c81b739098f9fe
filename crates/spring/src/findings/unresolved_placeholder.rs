//! `unresolved-placeholder`: a placeholder in the thread-name prefix has no value.
//!
//! # Why it is bad
//!
//! Boot starts all the same, and the placeholder shows in every thread's name. In any other key it
//! is an `invalid-value`.
//!
//! # Example
//!
//! ```properties
//! spring.task.execution.thread-name-prefix=${service}-
//! ```
//!
//! # Fix
//!
//! Set the placeholder, or give it a default.
//!
//! ```properties
//! spring.task.execution.thread-name-prefix=${service:orders}-
//! ```

use super::{Facts, Finding};

const ID: &str = "unresolved-placeholder";

pub fn check(facts: &Facts<'_>, findings: &mut Vec<Finding>) {
    if let Some(cause) = &facts.binding.unresolved_prefix {
        let prefix = &facts.settings().prefix;
        let message = format!(
            "{}: {cause}, so it stays in the threads' names: set it, or give it a default",
            prefix.key
        );
        findings.push(Finding::warning(ID, &prefix.origin, message));
    }
}
