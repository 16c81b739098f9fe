use std::collections::HashSet;

use crate::lab::chapter31;

const EVIDENCE: &str = include_str!("../../evidence/all.txt");

/// Every experiment in `list`, and whether it is Spring only.
pub fn listed() -> Vec<(String, bool)> {
    let list = chapter31(&["list"]).exits(0).stdout;
    let lines = list.lines().filter_map(|line| line.split_once(' '));
    let named = lines.filter(|(name, _)| !name.is_empty());
    Vec::from_iter(
        named.map(|(name, rest)| (name.into(), rest.trim().starts_with("Spring only: "))),
    )
}

#[test]
fn every_experiment_holds_and_no_label_is_used_twice() {
    assert_eq!(
        chapter31(&["run", "--all", "--repeat", "3"])
            .exits(0)
            .stdout,
        EVIDENCE
    );
    assert_eq!(
        HashSet::<_>::from_iter(EVIDENCE.lines()).len(),
        EVIDENCE.lines().count()
    );
}

/// The file holds what each check observes under its control, so a control that comes to fail for
/// another reason is noticed. `chapter31 controls > tests/cli/controls.txt` rewrites it.
#[test]
fn every_check_fails_under_its_control_for_the_recorded_reason() {
    let printed = chapter31(&["controls"]).exits(0).stdout;
    assert_eq!(printed, include_str!("controls.txt"));
    assert_eq!(printed.lines().count(), EVIDENCE.lines().count());
    for (control, check) in printed.lines().zip(EVIDENCE.lines()) {
        let start = check.replace("CHECK PASS", "CONTROL PASS") + ": fails when ";
        assert!(control.starts_with(&start), "{control}");
    }
}

#[test]
fn every_report_of_a_control_names_its_change() {
    let change = "the call goes through the proxy";
    let report = |command, options: &[&str]| {
        let arguments = [&[command, "self-invocation"], options].concat();
        chapter31(&arguments).exits(0).stdout
    };
    let json_check = |command| {
        let json = report(command, &["--format=json"]);
        serde_json::from_str::<serde_json::Value>(&json).unwrap()["checks"][0].clone()
    };
    assert_eq!(json_check("controls")["control"], change);
    assert_eq!(json_check("run").get("control"), None);

    let xml = report("controls", &["--format=junit"]);
    let xml = roxmltree::Document::parse(&xml).unwrap();
    let output = xml
        .descendants()
        .find(|node| node.has_tag_name("system-out"));
    assert_eq!(
        output.unwrap().text().unwrap(),
        format!("control: {change}\nobserved: orders-31-…")
    );

    let directory = tempfile::tempdir().unwrap();
    let page = directory.path().join("controls.html");
    report("controls", &["--html", page.to_str().unwrap()]);
    let page = std::fs::read_to_string(page).unwrap();
    assert!(page.contains(&format!("<h3>When {change}</h3>")), "{page}");
}

#[test]
fn every_experiment_is_explained_and_mapped_to_an_article() {
    let (articles, root) = (
        include_str!("../../docs/articles.md"),
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")),
    );
    for (name, is_spring_only) in listed() {
        let text = chapter31(&["explain", &name]).exits(0).stdout;
        let mut parts = vec!["Claim", "Why it holds", "The experiment in Java"];
        if !is_spring_only {
            parts.extend(["In Spring", "Where we differ", "Try next"]);
        }
        assert!(
            parts
                .iter()
                .all(|part| text.contains(&format!("\n{part}\n  "))),
            "{text}"
        );
        let file = text.lines().skip_while(|line| *line != "Read").nth(1);
        assert!(root.join(file.unwrap().trim()).is_file(), "{text}");
        assert!(articles.contains(&format!("`{name}`")), "{name}");
    }
    chapter31(&["explain", "outbx"])
        .exits(2)
        .says("Did you mean `outbox`?");
    chapter31(&["controls", "Growth"])
        .exits(2)
        .says("Did you mean `growth`?");
}

#[test]
fn pool_options_change_an_exercise_or_are_said_to_change_nothing() {
    let failures = ["zero queue rejects second submit: expected refused, observed running"];
    assert_eq!(
        chapter31(&["run", "zero-queue", "--max", "2"])
            .exits(1)
            .failures(),
        failures
    );
    assert_eq!(
        chapter31(&["run", "zero-queue", "--core", "2"])
            .exits(1)
            .failures(),
        failures
    );
    chapter31(&["run", "isolation", "--max", "2"])
        .exits(0)
        .says("the pool options changed nothing");
}
