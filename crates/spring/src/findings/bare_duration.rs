use super::{Code, Facts, Finding, Rule, Severity};
use crate::executor::Settings;

pub const RULE: Rule = Rule {
    id: "bare-duration",
    severity: Severity::Warning,
    summary: "A duration other than zero has no unit.",
    why: "Boot reads a bare number as milliseconds, and its author has usually meant seconds.",
    example: Code::Properties("spring.task.execution.shutdown.await-termination-period=30"),
    advice: "Add the unit.",
    fixed: Code::Properties("spring.task.execution.shutdown.await-termination-period=30s"),
    experiment: None,
};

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
            findings.push(RULE.at(origin, message));
        }
    }
}
