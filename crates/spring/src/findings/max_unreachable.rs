use super::{Code, Facts, Finding, Rule, Severity};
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
    for used in facts.used_pools() {
        if let Some((core, Limit::AtMost(max), Limit::Unbounded)) = used.sizes()
            && Limit::AtMost(max) > core
        {
            let [_, max_name, queue_name] = used.setting_names();
            let message = format!(
                "{max_name} ({max}) is never reached, as the pool grows past its core size only when the queue is full: set {queue_name}"
            );
            findings.push(used.finding(
                &RULE,
                &used.pool.max.origin,
                message,
                "pool.setQueueCapacity(100);",
            ));
        }
    }
}
