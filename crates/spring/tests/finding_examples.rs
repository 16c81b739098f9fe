//! Each rule has an example and a fix. They must be true.

mod support;

use spring_reader::{Code, Options, RULES};

const METHOD: &str = "@Service class Mailer { @Async void send() {} }";

/// A comment at the top of a Java example can give a property or a profile to run it with.
fn is_found(id: &str, code: Code) -> bool {
    let (source, mut properties) = match code {
        Code::Properties(properties) => (METHOD, properties),
        Code::Java(source) => (source, ""),
    };
    let mut options = Options::default();
    let condition = source
        .lines()
        .next()
        .and_then(|line| line.strip_prefix("// With "));
    match condition
        .map(|condition| Vec::from_iter(condition.trim_end_matches(':').split(' ')))
        .as_deref()
    {
        Some(["--profile", profile]) => options.profiles.push(profile.to_string()),
        Some([property, ..]) => properties = property,
        _ => {}
    }
    let application = support::inspect_source("Example.java", source, properties, &options);
    support::finding_ids(&application).contains(&id)
}

#[test]
fn each_example_gets_its_finding_and_each_fix_clears_it() {
    for rule in RULES {
        let id = rule.id;
        assert!(
            is_found(id, rule.example),
            "{id} is not found in its example"
        );
        assert!(
            !is_found(id, rule.fixed),
            "{id} is still found after its fix"
        );
    }
}
