use super::{Code, Facts, Finding, Rule, Severity};
use crate::config::Origin;
use crate::limit::Limit;

pub const RULE: Rule = Rule {
    id: "unbounded-threads",
    severity: Severity::Warning,
    summary: "The queue has a bound, and the number of threads has none.",
    why: "Once the queue is full, every further task starts a thread. Nothing is refused until the \
        machine runs out of threads or memory.",
    example: Code::Properties("spring.task.execution.pool.queue-capacity=100"),
    advice: "Set a maximum.",
    fixed: Code::Properties(
        "\
spring.task.execution.pool.queue-capacity=100
spring.task.execution.pool.max-size=16",
    ),
    experiment: Some("growth"),
};

pub fn check(facts: &Facts<'_>, findings: &mut Vec<Finding>) {
    for used in facts.used_pools() {
        let (max, queue) = (&used.pool.max, &used.pool.queue);
        if let (Some(Limit::Unbounded), Some(Limit::AtMost(_))) = (max.known(), queue.known()) {
            // A default has no line to point at.
            let origin = if max.origin == Origin::Default {
                &queue.origin
            } else {
                &max.origin
            };
            let [_, max_name, _] = used.setting_names();
            let message = format!(
                "once the queue is full every task starts a thread, with no limit, and nothing is refused: set {max_name}"
            );
            findings.push(used.finding(&RULE, origin, message, "pool.setMaxPoolSize(16);"));
        }
    }
}
