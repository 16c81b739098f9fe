use super::{Code, Facts, Finding, Rule, Severity};
use crate::limit::Limit;

pub const RULE: Rule = Rule {
    id: "unbounded-queue",
    severity: Severity::Warning,
    summary: "The pool's queue has no bound. That is the default, in Boot and in code.",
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
    for used in facts
        .used_pools()
        .filter(|used| used.pool.queue.known() == Some(Limit::Unbounded))
    {
        let [_, max, queue] = used.setting_names();
        let message = format!(
            "the queue has no bound, so overload piles up in memory and nothing is refused: set {queue}, and {max} with it"
        );
        let fix = "pool.setQueueCapacity(100);\npool.setMaxPoolSize(16);";
        findings.push(used.finding(&RULE, &used.pool.queue.origin, message, fix));
    }
}
