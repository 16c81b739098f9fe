use super::{Code, CodeFacts, Finding, Rule, Severity};

pub const RULE: Rule = Rule {
    id: "unread-future",
    severity: Severity::Warning,
    summary: "The future of an `@Async` method is dropped.",
    why: "Spring logs the failure of a `void` method, but stores that of any other in its future. \
        If nobody reads the future, the failure leaves no trace.",
    example: Code::Java(
        "\
@Service
class Catalog {
    @Autowired private Prices prices;

    public void refresh(String id) {
        prices.fetch(id);
    }
}

@Service
class Prices {
    @Async
    public CompletableFuture<String> fetch(String id) {
        return CompletableFuture.completedFuture(id);
    }
}",
    ),
    advice: "Handle the future's failure or, if no caller wants the result, return `void`.",
    fixed: Code::Java(
        "\
@Service
class Catalog {
    @Autowired private Prices prices;

    public void refresh(String id) {
        prices.fetch(id);
    }
}

@Service
class Prices {
    @Async
    public void fetch(String id) {}
}",
    ),
    experiment: Some("unread-failure"),
};

pub fn check(code: &CodeFacts<'_, '_>, findings: &mut Vec<Finding>) {
    for (call, _) in code.calls.submissions().filter(|(_, it)| it.drops_future) {
        let (target, name) = (call.target, &call.target.name);
        let message = format!(
            "the future of {target} is dropped, so if the task fails, nothing is logged and nobody is told"
        );
        let has_stages = target
            .returns
            .as_ref()
            .is_some_and(|it| it.name.ends_with("CompletableFuture"));
        let fix = match has_stages {
            true => format!(
                "{name}(…).whenComplete((result, error) -> {{\n    if (error != null) log.error(\"{name} failed\", error);\n}});"
            ),
            false => format!(
                "// Spring logs the failure of a void method.\n@Async\npublic void {name}(…) {{ … }}"
            ),
        };
        findings.push(RULE.at_call(call, message).with_fix(fix));
    }
}
