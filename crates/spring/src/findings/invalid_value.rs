use super::{Code, Facts, Finding, Rule, Severity};
use crate::config::Origin;
use crate::executor::Settings;
use crate::limit::Limit;

pub const RULE: Rule = Rule {
    id: "invalid-value",
    severity: Severity::Error,
    summary: "Boot refuses a file, cannot bind a value, or cannot start a pool with it.",
    why: "The application fails. If it is the pool that refuses the value, the exception mostly \
        has no message.",
    example: Code::Properties("spring.task.execution.pool.keep-alive=1.5s"),
    advice: "Each message says what to write. A duration, for one, takes a whole number.",
    fixed: Code::Properties("spring.task.execution.pool.keep-alive=1500ms"),
    experiment: None,
};

pub fn check(facts: &Facts<'_>, findings: &mut Vec<Finding>) {
    let problems = facts
        .diagnostics
        .problems
        .iter()
        .chain(&facts.binding.problems);
    findings.extend(problems.map(|problem| RULE.at(&problem.origin, &problem.message)));
    if let Some(pool) = facts.pool() {
        check_ranges(pool, findings);
    }
}

/// Finds the values that Boot binds, but that `ThreadPoolExecutor` then refuses.
fn check_ranges(pool: &Settings, findings: &mut Vec<Finding>) {
    let mut cannot_start = |origin: &Origin, cause: &str| {
        findings.push(RULE.at(origin, format!("the pool cannot start: {cause}")));
    };
    if pool.core.value < Limit::AtMost(0) {
        cannot_start(&pool.core.origin, "pool.core-size must be 0 or more");
    }
    if pool.max.value < Limit::AtMost(1) {
        cannot_start(&pool.max.origin, "pool.max-size must be 1 or more");
    }
    match pool.keep_alive_seconds() {
        ..0 => cannot_start(
            &pool.keep_alive.origin,
            "pool.keep-alive must be from 0 to 2147483647 seconds",
        ),
        0 if pool.core_timeout.value => cannot_start(
            &pool.keep_alive.origin,
            "pool.keep-alive is cut down to 0 whole seconds, and core threads time out: make it 1s or more",
        ),
        _ => {}
    }
}
