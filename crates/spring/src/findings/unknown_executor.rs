use super::{Code, CodeFacts, Finding, Rule, Severity};
use crate::dispatch::Route;

pub const RULE: Rule = Rule {
    id: "unknown-executor",
    severity: Severity::Error,
    summary: "The qualifier of an `@Async` names no executor.",
    why: "Spring looks the name up at the first call, and does not fall back on the default. So \
        the application starts, and each call throws.",
    example: Code::Java(
        r#"@Configuration
class Pools {
    @Bean
    ThreadPoolTaskExecutor mail() {
        var pool = new ThreadPoolTaskExecutor();
        return pool;
    }
}

@Service
class Mailer {
    @Async("mailer")
    public void send(String to) {}
}"#,
    ),
    advice: "Use the name, an alias or the `@Qualifier` of an executor bean. Case matters.",
    fixed: Code::Java(
        r#"@Configuration
class Pools {
    @Bean
    ThreadPoolTaskExecutor mail() {
        var pool = new ThreadPoolTaskExecutor();
        return pool;
    }
}

@Service
class Mailer {
    @Async("mail")
    public void send(String to) {}
}"#,
    ),
    experiment: Some("executor-choice"),
};

pub fn check(code: &CodeFacts<'_, '_>, findings: &mut Vec<Finding>) {
    for routed in &code.dispatch.methods {
        let Route::NoSuchExecutor(cause) = &routed.route else {
            continue;
        };
        let names = code.executor_bean_names();
        let (known, fix) = match names.first() {
            Some(first) => (
                format!("; the executor beans are {}", names.join(", ")),
                format!("@Async({first:?})"),
            ),
            None => (String::new(), "@Async".into()),
        };
        let message = format!("names no executor, so every call of it throws: {cause}{known}");
        findings.push(RULE.at_method(routed.method, &message).with_fix(fix));
    }
}
