use super::{Code, CodeFacts, Finding, Rule, Severity};
use crate::dispatch::Route;

pub const RULE: Rule = Rule {
    id: "multiple-configurers",
    severity: Severity::Error,
    summary: "The application has more than one `AsyncConfigurer`.",
    why: "Spring allows only one. Each call with no qualifier throws, and before Framework 5.3.14 \
        the application does not start.",
    example: Code::Java(
        "\
@Configuration
class Pools implements AsyncConfigurer {}

@Configuration
class Failures implements AsyncConfigurer {}

@Service
class Mailer {
    @Async
    public void send(String to) {}
}",
    ),
    advice: "Merge them into one class.",
    fixed: Code::Java(
        "\
@Configuration
class Pools implements AsyncConfigurer {}

@Service
class Mailer {
    @Async
    public void send(String to) {}
}",
    ),
    experiment: Some("configurer-pool"),
};

pub fn check(code: &CodeFacts<'_, '_>, findings: &mut Vec<Finding>) {
    for routed in code
        .dispatch
        .methods
        .iter()
        .filter(|routed| routed.route == Route::MultipleConfigurers)
    {
        let configurers = code
            .context
            .beans
            .iter()
            .filter(|bean| code.context.is_configurer(bean));
        let places = Vec::from_iter(configurers.map(|bean| bean.origin.to_string()));
        let message = format!(
            "cannot be called, because there is more than one AsyncConfigurer: {}",
            places.join(", ")
        );
        let fix =
            "@Configuration\nclass AsyncConfig implements AsyncConfigurer { … } // the only one";
        findings.push(RULE.at_method(routed.method, &message).with_fix(fix));
    }
}
