use super::{Code, CodeFacts, Finding, Rule, Severity};
use crate::dispatch::{Returns, Route};
use crate::source::Visibility;

pub const RULE: Rule = Rule {
    id: "illegal-return-type",
    severity: Severity::Error,
    summary: "An `@Async` method returns neither `void` nor a future that Spring can return.",
    why: "The caller goes on before there is a result. Since Framework 6 every call throws \
        `IllegalArgumentException`. Before that the task ran, and the caller got null.",
    example: Code::Java(
        "\
@Service
class Mailer {
    @Async
    public String render(String to) {
        return to;
    }
}",
    ),
    advice: "Return a `CompletableFuture`, or nothing.",
    fixed: Code::Java(
        "\
@Service
class Mailer {
    @Async
    public CompletableFuture<String> render(String to) {
        return CompletableFuture.completedFuture(to);
    }
}",
    ),
    experiment: Some("return-types"),
};

pub fn check(code: &CodeFacts<'_, '_>, findings: &mut Vec<Finding>) {
    for routed in &code.dispatch.methods {
        let method = routed.method;
        let is_intercepted = !matches!(
            routed.route,
            Route::NotEnabled | Route::NotABean | Route::Unproxied(_)
        );
        // In an `@Async` class this is a helper for subclasses, whose calls do not pass the proxy.
        let is_helper =
            routed.is_class_level && method.modifiers.visibility == Visibility::Protected;
        let (outcome, severity) = match routed.returns {
            _ if !is_intercepted || is_helper => continue,
            Returns::Illegal if code.context.program.on_method(method, "Bean").is_some() => {
                ("the application does not start", Severity::Error)
            }
            Returns::Illegal => ("every call of it throws", Severity::Error),
            Returns::Null => (
                "the task runs and its caller always gets null; from Spring Boot 3 the call throws",
                Severity::Warning,
            ),
            _ => continue,
        };
        let returns = match &method.returns {
            _ if method.modifiers.is_suspending => "is a suspending function".into(),
            Some(returns) => format!("returns {}", returns.name),
            None => "returns the value after its =, which is no future".into(),
        };
        let fix = format!(
            "@Async\npublic CompletableFuture<…> {}(…) {{\n    return CompletableFuture.completedFuture(result);\n}}",
            method.name
        );
        findings.push(
            RULE.at_method(method, &format!("{returns}, so {outcome}"))
                .with_severity(severity)
                .with_fix(fix),
        );
    }
}
