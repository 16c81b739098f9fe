use super::facts::PoolFacts;
use super::{Code, Facts, Finding, Rule, Severity};
use crate::config::Origin;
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
    for made in facts.pools() {
        check_ranges(&made, findings);
    }
}

/// Finds the values that Boot binds, but that `ThreadPoolExecutor` then refuses.
fn check_ranges(made: &PoolFacts<'_>, findings: &mut Vec<Finding>) {
    let (pool, [core, max, _]) = (made.pool, made.setting_names());
    let keep_alive = if made.is_boots() {
        "pool.keep-alive"
    } else {
        "the keep-alive"
    };
    let mut cannot_start = |origin: &Origin, cause: String, fix: &str| {
        findings.push(made.finding(
            &RULE,
            origin,
            format!("the pool cannot start: {cause}"),
            fix,
        ));
    };
    if let Some(Limit::AtMost(..0)) = pool.core.known() {
        cannot_start(
            &pool.core.origin,
            format!("{core} must be 0 or more"),
            "pool.setCorePoolSize(1);",
        );
    }
    if let Some(Limit::AtMost(..1)) = pool.max.known() {
        cannot_start(
            &pool.max.origin,
            format!("{max} must be 1 or more"),
            "pool.setMaxPoolSize(16);",
        );
    }
    let cause = match pool.keep_alive_ms.known() {
        Some(..0) => "must be from 0 to 2147483647 seconds",
        Some(0) if pool.core_timeout.known() == Some(true) => {
            "is cut down to 0 whole seconds, and core threads time out: make it 1s or more"
        }
        _ => return,
    };
    cannot_start(
        &pool.keep_alive_ms.origin,
        format!("{keep_alive} {cause}"),
        "pool.setKeepAliveSeconds(60);",
    );
}
