use super::{Code, CodeFacts, Finding, Rule, Severity};
use crate::calls::Way;

pub const RULE: Rule = Rule {
    id: "not-a-bean",
    severity: Severity::Warning,
    summary: "An `@Async` method is called on an object that was made with `new`.",
    why: "Spring puts a proxy only around its beans. On any other object the annotation does \
        nothing, and the method runs on the caller's thread.",
    example: Code::Java(
        "\
@Service
class Signup {
    private final Mailer mailer = new Mailer();

    public void register(String id) {
        mailer.send(id);
    }
}

class Mailer {
    @Async
    public void send(String id) {}
}",
    ),
    advice: "Make the class a bean, and have it injected.",
    fixed: Code::Java(
        "\
@Service
class Signup {
    @Autowired private Mailer mailer;

    public void register(String id) {
        mailer.send(id);
    }
}

@Service
class Mailer {
    @Async
    public void send(String id) {}
}",
    ),
    experiment: Some("unproxied-calls"),
};

pub fn check(code: &CodeFacts<'_, '_>, findings: &mut Vec<Finding>) {
    for call in &code.calls.all {
        let Way::OnNew(made) = call.way else { continue };
        let (target, class) = (call.target, call.target.class.shown_name());
        let message = format!(
            "{target} is called on an object made with `new`, which has no proxy, so it runs on the caller's thread"
        );
        let declaration = match code.context.is_bean(made) {
            true => String::new(),
            false => format!("@Component\nclass {class} {{ … }}\n\n"),
        };
        let fix = format!(
            "{declaration}@Autowired private {class} bean;\n\nbean.{}(…);",
            target.name
        );
        findings.push(RULE.at_call(call, message).with_fix(fix));
    }
}
