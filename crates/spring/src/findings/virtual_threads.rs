use super::{Code, Facts, Finding, Rule, Severity};
use crate::executor::Kind;
use crate::limit::Limit;

pub const RULE: Rule = Rule {
    id: "virtual-threads",
    severity: Severity::Warning,
    summary: "Virtual threads are on, so Boot makes no pool, and nothing limits them.",
    why: "Every `pool.*` key is ignored. Each task gets a thread at once, so a size that was meant \
        to protect a database or a service no longer does.",
    example: Code::Properties(
        "\
spring.threads.virtual.enabled=true
spring.task.execution.pool.core-size=4",
    ),
    advice: "Bound the tasks with `simple.concurrency-limit`. Or turn virtual threads off, to get \
        the pool back.",
    fixed: Code::Properties(
        "\
spring.threads.virtual.enabled=true
spring.task.execution.simple.concurrency-limit=4",
    ),
    experiment: Some("virtual-threads"),
};

pub fn check(facts: &Facts<'_>, findings: &mut Vec<Finding>) {
    let virtual_threads = &facts.settings().virtual_threads;
    let is_unlimited = facts.executors.iter().any(|(deployed, is_used)| {
        *is_used && matches!(&deployed.executor.kind, Kind::Virtual(limit) if limit.known() == Some(Limit::Unbounded))
    });
    if virtual_threads.value && is_unlimited {
        let message = "virtual threads are on, so every pool.* key is ignored and each task gets a thread: bound them with simple.concurrency-limit";
        findings.push(RULE.at(&virtual_threads.origin, message));
    }
}
