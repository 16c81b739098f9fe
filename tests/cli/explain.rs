//! `explain FINDING`.

use spring_reader::{Code, RULES};

use crate::catalogue::listed;
use crate::lab::chapter31;

pub fn words(text: &str) -> String {
    String::from_iter(text.split_whitespace())
}

#[test]
fn every_finding_is_explained_and_names_a_real_experiment() {
    let experiments = Vec::from_iter(listed().into_iter().map(|(name, _)| name));
    let code = |(Code::Java(text) | Code::Properties(text)): Code| text;
    for rule in RULES {
        let text = chapter31(&["explain", rule.id]).exits(0).stdout;
        let (example, fixed) = (code(rule.example), code(rule.fixed));
        for part in [rule.summary, rule.why, example, rule.advice, fixed] {
            assert!(words(&text).contains(&words(part)), "{part}\n{text}");
        }
        if let Some(name) = rule.experiment {
            assert!(experiments.contains(&name.into()), "{}: {name}", rule.id);
            let command = text.lines().last().unwrap();
            assert!(
                command.starts_with("  chapter31 ") && command.ends_with(name),
                "{text}"
            );
        }
    }
}

#[test]
fn a_name_of_both_kinds_gives_the_experiment_and_then_the_finding() {
    let text = chapter31(&["explain", "unbounded-queue"]).exits(0).stdout;
    let position = |part| text.find(part).expect(part);
    assert!(position("Why it holds") < position("a finding of `inspect` (warning)"));
}

#[test]
fn a_mistyped_finding_gets_a_suggestion() {
    chapter31(&["explain", "max-unreachabel"])
        .exits(2)
        .says("Did you mean `max-unreachable`?");
}
