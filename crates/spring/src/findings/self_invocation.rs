use super::{Code, CodeFacts, Finding, Rule, Severity};
use crate::calls::Way;
use crate::dispatch::Route;

pub const RULE: Rule = Rule {
    id: "self-invocation",
    severity: Severity::Warning,
    summary: "An `@Async` method is called on `this`.",
    why: "Spring's proxy is what submits the task, and a call within the object never reaches the \
        proxy. The method runs on the caller's thread, in its transaction, and throws to it.",
    example: Code::Java(
        "\
@Service
class Orders {
    public void place(String id) {
        confirm(id);
    }

    @Async
    public void confirm(String id) {}
}",
    ),
    advice: "Move the method to another bean, or call it through a `@Lazy` reference to the bean itself.",
    fixed: Code::Java(
        "\
@Service
class Orders {
    @Autowired @Lazy private Orders self;

    public void place(String id) {
        self.confirm(id);
    }

    @Async
    public void confirm(String id) {}
}",
    ),
    experiment: Some("self-invocation"),
};

pub fn check(code: &CodeFacts<'_, '_>, findings: &mut Vec<Finding>) {
    for call in code
        .calls
        .all
        .iter()
        .filter(|call| matches!(call.way, Way::OnThis))
    {
        let (target, name) = (call.target, &call.target.name);
        let (severity, message) = match call.caller.filter(|it| code.dispatch.routed(*it).is_some())
        {
            Some(caller) => (
                Severity::Note,
                format!(
                    "{target} is called on `this`, so it is no task of its own: it runs as a part of {caller}, which is @Async too"
                ),
            ),
            None => {
                let caller = call
                    .caller
                    .map_or("the initializer".into(), |it| it.to_string());
                let message = format!(
                    "{target} is called on `this` and not through the proxy, so @Async does nothing here: {caller} runs it as a plain call"
                );
                (RULE.severity, message)
            }
        };
        let is_unproxied = code
            .dispatch
            .routed(target)
            .is_some_and(|it| matches!(it.route, Route::Unproxied(_)));
        // A bean with an interface can only be injected by that interface.
        let declared = code
            .context
            .program
            .and_overridden(target)
            .pop()
            .unwrap_or(target);
        let fix = match is_unproxied || call.class.is_interface() {
            true => format!(
                "// Move {name} to another bean, as a public @Async method.\notherBean.{name}(…);"
            ),
            false => format!(
                "@Autowired @Lazy private {} self;\n\nself.{name}(…);",
                declared.class.shown_name()
            ),
        };
        let finding = RULE.at_call(call, message).with_severity(severity);
        findings.push(finding.with_fix(fix));
    }
}
