use super::{Code, Facts, Finding, Rule, Severity};
use crate::executor::Pool;
use crate::limit::Limit;

pub const RULE: Rule = Rule {
    id: "max-below-core",
    severity: Severity::Error,
    summary: "The maximum size is below the core size, which is 8 unless it is set.",
    why: "`ThreadPoolExecutor` refuses such sizes, with an exception that has no message.",
    example: Code::Properties("spring.task.execution.pool.max-size=4"),
    advice: "Lower the core size, or raise the maximum.",
    fixed: Code::Properties(
        "\
spring.task.execution.pool.core-size=4
spring.task.execution.pool.max-size=4",
    ),
    experiment: None,
};

pub fn check(facts: &Facts<'_>, findings: &mut Vec<Finding>) {
    for made in facts.pools() {
        let Pool { core, max, .. } = made.pool;
        // A maximum of 0 or less is an `invalid-value`.
        if let (Some(core_size), Some(max_size @ Limit::AtMost(1..))) = (core.known(), max.known())
            && max_size < core_size
        {
            let [core_name, max_name, _] = made.setting_names();
            let outcome = match made.is_boots() {
                true => "Boot fails at start-up (up to 3.4, on first use)",
                false => "the pool cannot start",
            };
            let core_size = core_size.to_java_int();
            let message = format!(
                "{max_name} ({max_size}) is below {core_name} ({core_size}, {}), so {outcome}: lower the core size or raise the maximum",
                core.origin
            );
            let fix = format!("pool.setMaxPoolSize({core_size});");
            findings.push(made.finding(&RULE, &max.origin, message, &fix));
        }
    }
}
