use super::{Code, Facts, Finding, Rule, Severity};
use crate::executor::Settings;
use crate::limit::Limit;

pub const RULE: Rule = Rule {
    id: "unbounded-queue",
    severity: Severity::Warning,
    summary: "The pool's queue has no bound, which is Boot's default.",
    why: "When tasks arrive faster than they end, they pile up in memory. Nothing is refused, so \
        callers see no sign of overload while the waits grow.",
    example: Code::Properties("spring.task.execution.pool.core-size=4"),
    advice: "Bound the queue. Bound the threads too, since a full queue makes the pool grow.",
    fixed: Code::Properties(
        "\
spring.task.execution.pool.core-size=4
spring.task.execution.pool.max-size=8
spring.task.execution.pool.queue-capacity=100",
    ),
    experiment: Some("unbounded-queue"),
};

pub fn check(facts: &Facts<'_>, findings: &mut Vec<Finding>) {
    let Some(Settings { queue, .. }) = facts.pool() else {
        return;
    };
    if queue.value == Limit::Unbounded && !queue.is_invalid {
        let message = "the queue has no bound, so overload piles up in memory and nothing is refused: set pool.queue-capacity, and pool.max-size with it";
        findings.push(RULE.at(&queue.origin, message));
    }
}
