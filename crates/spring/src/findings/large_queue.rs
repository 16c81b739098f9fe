use super::{Code, Facts, Finding, Rule, Severity};
use crate::limit::Limit;

pub const RULE: Rule = Rule {
    id: "large-queue",
    severity: Severity::Note,
    summary: "A maximum above the core size waits behind a queue of 100 or more tasks for each core \
        thread.",
    why: "The pool grows only when its queue is full. By then each task waits for as long as 100 \
        others take, so the extra threads come too late to help.",
    example: Code::Properties(
        "\
spring.task.execution.pool.core-size=2
spring.task.execution.pool.max-size=50
spring.task.execution.pool.queue-capacity=10000",
    ),
    advice: "Shorten the queue, or raise the core size to the number of threads that you want.",
    fixed: Code::Properties(
        "\
spring.task.execution.pool.core-size=2
spring.task.execution.pool.max-size=50
spring.task.execution.pool.queue-capacity=20",
    ),
    experiment: Some("growth"),
};

/// For each core thread.
const LARGE: i64 = 100;

pub fn check(facts: &Facts<'_>, findings: &mut Vec<Finding>) {
    for used in facts.used_pools() {
        if let Some((Limit::AtMost(core), max, Limit::AtMost(queue))) = used.sizes()
            && max > Limit::AtMost(core.max(1))
            && i64::from(queue) >= LARGE * i64::from(core.max(1))
        {
            let [core_name, _, queue_name] = used.setting_names();
            let message = format!(
                "the pool stays at {core} threads until {queue} tasks are waiting: lower {queue_name}, or raise {core_name}"
            );
            let fix = format!("pool.setQueueCapacity({});", core.max(1).saturating_mul(10));
            findings.push(used.finding(&RULE, &used.pool.queue.origin, message, &fix));
        }
    }
}
