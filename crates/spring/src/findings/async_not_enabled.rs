use super::{Code, CodeFacts, Finding, Rule, Severity};
use crate::dispatch::Route;

pub const RULE: Rule = Rule {
    id: "async-not-enabled",
    severity: Severity::Warning,
    summary: "The application has no `@EnableAsync`, and no `<task:annotation-driven>`.",
    why: "Boot does not switch `@Async` on. Each method then runs on its caller's thread, and \
        nothing is logged.",
    example: Code::Java(
        "\
@SpringBootApplication
class Shop {}

@Service
class Mailer {
    @Async
    public void send(String to) {}
}",
    ),
    advice: "Put `@EnableAsync` on a configuration class that every profile has.",
    fixed: Code::Java(
        "\
@SpringBootApplication
@EnableAsync
class Shop {}

@Service
class Mailer {
    @Async
    public void send(String to) {}
}",
    ),
    experiment: Some("not-enabled"),
};

pub fn check(code: &CodeFacts<'_, '_>, findings: &mut Vec<Finding>) {
    for routed in code
        .dispatch
        .methods
        .iter()
        .filter(|routed| routed.route == Route::NotEnabled)
    {
        let message = "runs on its caller's thread, because no @EnableAsync is in force";
        findings.push(
            RULE.at_method(routed.method, message)
                .with_fix("@Configuration\n@EnableAsync\nclass AsyncConfig {}"),
        );
    }
}
