use super::{Code, Facts, Finding, Rule, Severity};
use crate::executor::Settings;
use crate::limit::Limit;

pub const RULE: Rule = Rule {
    id: "max-below-core",
    severity: Severity::Error,
    summary: "The maximum size is below the core size, which is 8 unless it is set.",
    why: "`ThreadPoolExecutor` refuses such sizes, with an exception that has no message.",
    example: Code::Properties("spring.task.execution.pool.max-size=4"),
    advice: "Lower the core size, or raise the maximum.",
    fixed: Code::Properties(
        "\
spring.task.execution.pool.core-size=4
spring.task.execution.pool.max-size=4",
    ),
    experiment: None,
};

pub fn check(facts: &Facts<'_>, findings: &mut Vec<Finding>) {
    let Some(Settings { core, max, .. }) = facts.pool() else {
        return;
    };
    // A maximum of 0 or less is an `invalid-value`.
    if max.value > Limit::AtMost(0) && max.value < core.value && !core.is_invalid {
        let message = format!(
            "pool.max-size ({}) is below pool.core-size ({}, {}), so Boot fails at start-up (up to 3.4, on first use): lower the core size or raise the maximum",
            max.value.to_java_int(),
            core.value.to_java_int(),
            core.origin
        );
        findings.push(RULE.at(&max.origin, message));
    }
}
