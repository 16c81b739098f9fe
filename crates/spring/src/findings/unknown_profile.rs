use super::{Code, Finding, Rule, Severity};
use crate::config::Origin;
use crate::input::quote;
use crate::suggest;

pub const RULE: Rule = Rule {
    id: "unknown-profile",
    severity: Severity::Warning,
    summary: "`--profile` names a profile that no file or annotation mentions.",
    why: "Spring accepts any name. With a misspelt one it runs without the profile that was meant, \
        and so does this report.",
    example: Code::Java(
        r#"// With --profile prod:
@Configuration
@Profile("production")
class Pools {}"#,
    ),
    advice: "Use the name that the project uses.",
    fixed: Code::Java(
        r#"// With --profile prod:
@Configuration
@Profile("prod")
class Pools {}"#,
    ),
    experiment: None,
};

/// It concerns the whole repository, since a profile may belong to only one of its applications.
pub fn check(
    chosen: &[String],
    mentioned: &std::collections::BTreeSet<String>,
    findings: &mut Vec<Finding>,
) {
    for profile in chosen
        .iter()
        .filter(|profile| !mentioned.contains(*profile) && *profile != "default")
    {
        let nearest = suggest::nearest(profile, mentioned.iter().map(String::as_str));
        let hint = nearest.map_or(String::new(), |nearest| {
            format!("; the nearest that is mentioned is {}", quote(nearest))
        });
        let message = format!(
            "no file or annotation mentions the profile {}{hint}",
            quote(profile)
        );
        findings.push(RULE.at(&Origin::Default, message));
    }
}
