use super::{Code, Facts, Finding, Rule, Severity};

pub const RULE: Rule = Rule {
    id: "unresolved-placeholder",
    severity: Severity::Warning,
    summary: "A placeholder in the thread-name prefix has no value.",
    why: "Boot starts all the same, and the placeholder shows in every thread's name. In any other \
        key it is an `invalid-value`.",
    example: Code::Properties("spring.task.execution.thread-name-prefix=${service}-"),
    advice: "Set the placeholder, or give it a default.",
    fixed: Code::Properties("spring.task.execution.thread-name-prefix=${service:orders}-"),
    experiment: None,
};

pub fn check(facts: &Facts<'_>, findings: &mut Vec<Finding>) {
    if let Some(cause) = &facts.binding.unresolved_prefix {
        let prefix = &facts.settings().prefix;
        let message = format!(
            "{}: {cause}, so it stays in the threads' names: set it, or give it a default",
            prefix.key
        );
        findings.push(RULE.at(&prefix.origin, message));
    }
}
