//! `bare-duration`: a duration other than zero has no unit.
//!
//! # Why it is bad
//!
//! Boot reads a bare number as milliseconds, and its author has usually meant seconds.
//!
//! # Example
//!
//! ```properties
//! spring.task.execution.shutdown.await-termination-period=30
//! ```
//!
//! # Fix
//!
//! Add the unit.
//!
//! ```properties
//! spring.task.execution.shutdown.await-termination-period=30s
//! ```

use super::{Facts, Finding};
use crate::executor::Settings;

const ID: &str = "bare-duration";

pub fn check(facts: &Facts<'_>, findings: &mut Vec<Finding>) {
    let Settings {
        keep_alive,
        await_period,
        ..
    } = facts.settings();
    for (key, duration, origin) in [
        (keep_alive.key, Some(keep_alive.value), &keep_alive.origin),
        (await_period.key, await_period.value, &await_period.origin),
    ] {
        if let Some(duration) = duration
            && !duration.has_unit
            && duration.nanos != 0
        {
            let message = format!(
                "{key} has no unit, so it means {} milliseconds: add the unit that you mean, s or ms",
                duration.millis()
            );
            findings.push(Finding::warning(ID, origin, message));
        }
    }
}
