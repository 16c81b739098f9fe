use std::collections::HashSet;

use crate::lab::chapter31;

const EVIDENCE: &str = include_str!("../../evidence/all.txt");

fn names() -> Vec<String> {
    chapter31(&["list"])
        .exits(0)
        .stdout
        .lines()
        .map(|line| line.split(' ').next().unwrap().to_owned())
        .collect()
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

#[test]
fn every_check_fails_under_its_control() {
    assert_eq!(
        chapter31(&["controls"]).exits(0).stdout,
        EVIDENCE.replace("CHECK PASS", "CONTROL PASS")
    );
}

#[test]
fn every_experiment_is_explained_and_mapped_to_an_article() {
    let (articles, root) = (
        include_str!("../../docs/articles.md"),
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")),
    );
    for name in names() {
        let text = chapter31(&["explain", &name]).exits(0).stdout;
        assert!(
            [
                "Claim",
                "Why it holds",
                "In Spring",
                "Where we differ",
                "Try next"
            ]
            .iter()
            .all(|part| text.contains(part)),
            "{text}"
        );
        assert!(
            root.join(text.lines().last().unwrap().trim()).is_file(),
            "{text}"
        );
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

#[test]
fn the_exercises_play_as_they_do_on_the_jdk() {
    let directory = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/exercises")).unwrap();
    let mut files: Vec<_> = directory
        .map(|entry| entry.unwrap().path().display().to_string())
        .collect();
    files.retain(|file| file.ends_with(".pool"));
    files.sort();
    let played: String = files
        .iter()
        .map(|file| chapter31(&["play", file]).exits(0).stdout)
        .collect();
    assert_eq!(played, include_str!("../oracle/exercises.pool"));
}
