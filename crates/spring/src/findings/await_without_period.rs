use super::{Code, Facts, Finding, Rule, Severity};
use crate::executor::Settings;

pub const RULE: Rule = Rule {
    id: "await-without-period",
    severity: Severity::Warning,
    summary: "`await-termination` is on, with no period to wait for.",
    why: "The flag alone lets queued tasks run at shutdown, but nothing waits for them. The \
        application goes on to close what they need, such as its connections.",
    example: Code::Properties("spring.task.execution.shutdown.await-termination=true"),
    advice: "Say how long to wait.",
    fixed: Code::Properties(
        "\
spring.task.execution.shutdown.await-termination=true
spring.task.execution.shutdown.await-termination-period=30s",
    ),
    experiment: Some("graceful-shutdown"),
};

pub fn check(facts: &Facts<'_>, findings: &mut Vec<Finding>) {
    let Settings {
        await_termination,
        await_period,
        ..
    } = facts.settings();
    let waits = await_period.value.is_some_and(|period| period.millis() > 0);
    if await_termination.value && !waits && !await_period.is_invalid {
        let message = "await-termination only lets the queue run, and nothing waits for it: set shutdown.await-termination-period, such as 30s";
        findings.push(RULE.at(&await_termination.origin, message));
    }
}
