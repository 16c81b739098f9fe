use super::{Code, Facts, Finding, Rule, Severity};
use crate::config::Origin;
use crate::executor::Settings;
use crate::limit::Limit;

pub const RULE: Rule = Rule {
    id: "max-unreachable",
    severity: Severity::Warning,
    summary: "A maximum above the core size is set, and the queue has no bound.",
    why: "A pool grows past its core size only when its queue is full. This queue never is, so the \
        pool has fewer threads than its author expects.",
    example: Code::Properties(
        "\
spring.task.execution.pool.core-size=4
spring.task.execution.pool.max-size=32",
    ),
    advice: "Bound the queue.",
    fixed: Code::Properties(
        "\
spring.task.execution.pool.core-size=4
spring.task.execution.pool.max-size=32
spring.task.execution.pool.queue-capacity=100",
    ),
    experiment: Some("unbounded-queue"),
};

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
        findings.push(RULE.at(&max.origin, message));
    }
}
