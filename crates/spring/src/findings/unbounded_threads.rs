use super::{Code, Facts, Finding, Rule, Severity};
use crate::config::Origin;
use crate::executor::Settings;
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
    let Some(Settings { max, queue, .. }) = facts.pool() else {
        return;
    };
    if queue.is_invalid || max.is_invalid {
        return;
    }
    if queue.value != Limit::Unbounded && max.value == Limit::Unbounded {
        // A default has no line to point at.
        let origin = match &max.origin {
            Origin::Default => &queue.origin,
            written => written,
        };
        let message = "once the queue is full every task starts a thread, with no limit, and nothing is refused: set pool.max-size";
        findings.push(RULE.at(origin, message));
    }
}
