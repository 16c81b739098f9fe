//! The evidence from Spring covers the catalogue, and every report carries it.

use std::collections::BTreeSet;
use std::fs;

use heck::ToKebabCase;
use serde_json::{Value, json};

use crate::catalogue::listed;
use crate::explain::words;
use crate::lab::chapter31;
use crate::reports::Page;

struct Line {
    kind: &'static str,
    experiment: &'static str,
    label: &'static str,
    observed: &'static str,
}

fn evidence(kinds: &[&str]) -> Vec<Line> {
    let lines = include_str!("../../evidence/spring.txt")
        .lines()
        .map(|line| {
            let (kind, rest) = line.split_once(' ').unwrap();
            let [experiment, label, observed] = Vec::from_iter(rest.split(" | "))[..] else {
                panic!("{line}");
            };
            Line {
                kind,
                experiment,
                label,
                observed,
            }
        });
    Vec::from_iter(lines.filter(|line| kinds.contains(&line.kind)))
}

const CHECKS: &[&str] = &["AGREES", "DIFFERS", "NONE"];
const ALL: &[&str] = &["AGREES", "DIFFERS", "NONE", "ONLY", "FIX"];

fn json_checks(arguments: &[&str]) -> Vec<Value> {
    let json = chapter31(&[arguments, &["--format=json"]].concat()).stdout;
    let report: Value = serde_json::from_str(&json).unwrap();
    report["checks"].as_array().unwrap().clone()
}

#[test]
fn every_check_has_one_entry_and_every_entry_a_check() {
    let mut entries = evidence(CHECKS);
    for check in json_checks(&["run", "--all"]) {
        let is_its =
            |line: &Line| check["experiment"] == line.experiment && check["label"] == line.label;
        let position = entries.iter().position(is_its);
        let line = entries.remove(position.unwrap_or_else(|| panic!("no entry for {check}")));
        let agrees = (line.kind != "NONE").then_some(line.kind == "AGREES");
        assert_eq!(
            check["spring"],
            json!({ "agrees": agrees, "observed": line.observed })
        );
    }
    assert_eq!(
        Vec::from_iter(entries.iter().map(|line| line.label)),
        [""; 0]
    );
}

#[test]
fn the_classes_the_evidence_and_the_catalogue_have_the_same_experiments() {
    let directory = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/spring/src/main/java/chapter31/experiments"
    );
    let mut classes = BTreeSet::new();
    for entry in fs::read_dir(directory).unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        let name = file.trim_end_matches(".java").to_kebab_case();
        let text = chapter31(&["explain", &name]).exits(0).stdout;
        assert!(
            text.contains(&format!("/{file}\n")),
            "{name} does not show {file}"
        );
        classes.insert(name);
    }
    assert_eq!(
        classes,
        listed().into_iter().map(|(name, _)| name).collect()
    );
    assert_eq!(
        classes,
        evidence(ALL)
            .iter()
            .map(|line| line.experiment.into())
            .collect()
    );
}

#[test]
fn every_experiment_that_differs_has_a_fix_that_ran() {
    let with = |kind| BTreeSet::from_iter(evidence(&[kind]).iter().map(|line| line.experiment));
    let (differing, fixed) = (with("DIFFERS"), with("FIX"));
    assert_eq!(&differing - &fixed, BTreeSet::new());
    for (name, _) in listed() {
        let text = chapter31(&["explain", &name]).exits(0).stdout;
        assert_eq!(
            text.contains("\nThe fix in Java\n"),
            fixed.contains(&*name),
            "{name}"
        );
    }
}

#[test]
fn explain_shows_every_result_and_the_java_without_imports() {
    for (name, _) in listed() {
        let text = chapter31(&["explain", &name]).exits(0).stdout;
        assert!(!text.contains("import org."), "{text}");
        assert!(text.contains("implements Experiment"), "{text}");
        for line in evidence(ALL).iter().filter(|line| line.experiment == name) {
            let verdict = match line.kind {
                "AGREES" => "same on Spring:",
                "DIFFERS" => "DIFFERS on Spring:",
                "NONE" => "no counterpart in Spring:",
                _ => "",
            };
            let result = [line.label, verdict, line.observed].concat();
            assert!(words(&text).contains(&words(&result)), "{result}\n{text}");
        }
    }
}

#[test]
fn list_gives_both_results_of_each_check_that_differs() {
    let list = words(&chapter31(&["list"]).exits(0).stdout);
    let differences = evidence(&["DIFFERS"]);
    assert_eq!(list.matches("DIFFERS").count(), differences.len());
    for Line {
        label, observed, ..
    } in differences
    {
        let both = format!("DIFFERS here: {label} on Spring: {observed}");
        assert!(list.contains(&words(&both)), "{both}");
    }
}

#[test]
fn the_page_sums_up_and_marks_the_checks_that_differ() {
    let page = Page::of(&["run", "--all"], "", 0);
    let differences = evidence(&["DIFFERS"]);
    assert_eq!(
        page.texts(".counts .badge")[..2],
        [
            format!("= {} same on Spring", evidence(&["AGREES"]).len()),
            format!("≠ {} different on Spring", differences.len()),
        ]
    );
    let (summary, rows) = (
        page.texts(".differences tbody tr"),
        page.texts("tr.differing"),
    );
    assert_eq!([summary.len(), rows.len()], [differences.len(); 2]);
    for Line {
        experiment,
        label,
        observed,
        ..
    } in differences
    {
        assert!(
            summary.contains(&format!("{experiment} {label} {observed}")),
            "{label}"
        );
        let result = format!("≠ different on Spring {observed}");
        assert!(
            rows.iter()
                .any(|row| row.contains(label) && row.ends_with(&result)),
            "{label}"
        );
        assert_eq!(page.texts(&format!("#{experiment} pre.fix")).len(), 1);
    }
    // The type argument would be lost if the Java were not escaped.
    assert!(page.texts("#self-invocation details pre")[0].contains("CompletableFuture<String>"));
    assert_eq!(page.texts("aside .cut"), [""; 0]);
}

#[test]
fn a_changed_run_says_that_springs_result_is_for_the_default_settings() {
    for (arguments, code, is_changed) in [
        (&["run", "saturation", "--queue=5"][..], 1, true),
        (&["controls", "saturation"], 0, true),
        // This experiment has no pool that the option applies to.
        (&["run", "isolation", "--queue=5"], 0, false),
    ] {
        let note = &json_checks(arguments)[0]["spring"]["note"];
        assert_eq!(note.is_string(), is_changed, "{arguments:?}");
        let page = Page::of(arguments, "", code);
        assert_eq!(page.texts("aside .cut"), Vec::from_iter(note.as_str()));
        let row = &page.texts(".results tbody tr")[0];
        assert_eq!(row.ends_with("(with the default settings)"), is_changed);
    }
}

#[test]
fn a_spring_only_experiment_is_not_run_but_points_to_explain() {
    for command in ["run", "controls"] {
        let ran = chapter31(&[command, "saturation", "proxy-kinds"]).exits(2);
        let ran = ran
            .says("is Spring only")
            .says("`chapter31 explain proxy-kinds`");
        assert_eq!(ran.stdout, "");
    }
}

#[test]
fn a_finding_points_to_run_only_if_the_lab_does_what_spring_does() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("application.properties");
    fs::write(&file, "spring.threads.virtual.enabled=true\n").unwrap();
    let inspect = |format| chapter31(&["inspect", file.to_str().unwrap(), format]).stdout;
    let text = inspect("--format=text");
    assert!(
        text.contains("See it happen: chapter31 explain virtual-threads\n"),
        "{text}"
    );
    let sarif = inspect("--format=sarif");
    for command in [
        "run self-invocation",
        "explain method-modifiers",
        "explain unread-failure",
    ] {
        assert!(
            sarif.contains(&format!("`chapter31 {command}` shows it happen")),
            "{command}"
        );
    }
}
