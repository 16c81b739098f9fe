use super::{Code, CodeFacts, Finding, Rule, Severity};
use crate::dispatch::{Obstacle, Route};

pub const RULE: Rule = Rule {
    id: "unproxied-method",
    severity: Severity::Warning,
    summary: "The bean's proxy cannot reach an `@Async` method.",
    why: "Spring hands a call to the executor only if it passes through the proxy. A private or \
        static method runs on its caller. So does a final one, on the proxy object, where every \
        field is null. A proxy of the bean's interfaces has no other methods, and a final class \
        stops the start-up.",
    example: Code::Java(
        "\
@Service
class Mailer {
    @Async
    public final void send(String to) {}
}",
    ),
    advice: "Make the method an ordinary one of a class that is not final, and declare it in the \
        bean's interface if it has one.",
    fixed: Code::Java(
        "\
@Service
class Mailer {
    @Async
    public void send(String to) {}
}",
    ),
    experiment: Some("method-modifiers"),
};

pub fn check(code: &CodeFacts<'_, '_>, findings: &mut Vec<Finding>) {
    for routed in &code.dispatch.methods {
        let Route::Unproxied(obstacle) = routed.route else {
            continue;
        };
        let (class, name) = (routed.method.class.shown_name(), &routed.method.name);
        let ordinary = format!("@Async\npublic void {name}(…) {{ … }}");
        let (outcome, fix) = match obstacle {
            Obstacle::Private => ("is private, so it runs on its caller's thread".into(), format!("// In another bean, which the caller injects:\n{ordinary}")),
            Obstacle::Static => ("is static, so it runs on its caller's thread".into(), ordinary),
            Obstacle::FinalMethod => ("is final, so it runs on its caller's thread, and on the proxy, where every field is null".into(), ordinary),
            Obstacle::FinalClass => (format!("needs a subclass of {class}, which is final, so the application does not start"), format!("public class {class} {{ … }}")),
            // The class's annotation is meant for the methods that other beans can call.
            Obstacle::NotInAnInterface if routed.is_class_level => continue,
            Obstacle::NotInAnInterface => (
                "is in none of the bean's interfaces, and the proxy has only their methods, so no other bean can call it".into(),
                "// Declare it in the interface, or proxy the class:\n@EnableAsync(proxyTargetClass = true)".into(),
            ),
        };
        let severity = if obstacle == Obstacle::FinalClass {
            Severity::Error
        } else {
            Severity::Warning
        };
        findings.push(
            RULE.at_method(routed.method, &outcome)
                .with_severity(severity)
                .with_fix(fix),
        );
    }
}
