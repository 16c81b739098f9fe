//! Paths, `--deny`, `--allow` and the comments that silence a finding.

use serde_json::json;

use super::{POOL, Project, assert_in_order};
use crate::lab::chapter31;

#[test]
fn a_wrong_path_or_option_is_named() {
    let project = Project::with_pool(POOL).file("a.yml", "");
    for (arguments, cause) in [
        (". a.yml", "it must be the only path"),
        ("a.yml src", "it must be the only path"),
        ("pom.xml", "run `chapter31 inspect DIR`"),
        ("src/main/java/shop/App.java", "run `chapter31 inspect DIR`"),
        ("absent", "no such file or directory"),
        ("a.yml --cpus 4", "apply to a project's DIR only"),
        (". --cpus 0", "--cpus"),
        (". --boot three", "--boot"),
        (". --deny zzz", "expected one of "),
        (". --deny warnings", "Did you mean `warning`?"),
        (
            ". --allow unknown-key,unbounded-que",
            "Did you mean `unbounded-queue`?",
        ),
        (". --format junit", "takes text, json or sarif"),
    ] {
        assert_eq!(project.inspect(arguments).exits(2).says(cause).stdout, "");
    }
    for command in [&["run", "saturation"], &["play", "-"]] {
        chapter31(&[&command[..], &["--format", "sarif"]].concat())
            .exits(2)
            .says("for `inspect` only");
    }
}

#[test]
fn deny_and_allow_decide_the_exit_code() {
    let project = Project::with_pool("")
        .mailer("")
        .file("warns.yml", "")
        .file("fails.yml", "spring.task.execution.pool.max-size: 1");
    for path in [".", "warns.yml"] {
        for (options, code) in [
            ("", 0),
            ("--deny warning", 1),
            ("--deny note", 1),
            ("--deny unknown-key", 0),
            ("--deny unknown-key,unbounded-queue", 1),
            (
                "--deny unbounded-queue --deny unknown-key --format sarif",
                1,
            ),
            ("--deny warning --allow unbounded-queue", 0),
        ] {
            project.inspect(&format!("{path} {options}")).exits(code);
        }
    }
    project.inspect("fails.yml").exits(1);
    let allowed = project.inspect("fails.yml --allow max-below-core").exits(0);
    assert_in_order(&allowed.stdout, &["1 silenced", "Boot fails"]);
}

#[test]
fn denying_warnings_lets_a_note_pass() {
    let project = Project::with_pool(POOL).mailer("@Async public void greet() { send(1); }");
    assert_eq!(
        project.findings("self-invocation", "severity"),
        json!(["note"])
    );
    project.inspect(". --deny warning").exits(0);
    let denied = project.inspect(". --deny note").exits(1);
    assert_in_order(
        &denied.stdout,
        &["note self-invocation, denied", "1 note; 1 denied"],
    );
}

#[test]
fn a_comment_silences_its_own_line_and_the_next() {
    let project = Project::with_pool(POOL).mailer(
        r#"public void all() {
        send(3); // chapter31-allow: self-invocation

        /* chapter31-allow: unread-future, self-invocation because it is meant */
        send(6);
        send(7);
        send("// chapter31-allow: self-invocation");
        send(9); // chapter31-allow: unread-future
        }"#,
    );
    assert_eq!(
        project.findings("self-invocation", "line"),
        json!([7, 8, 9])
    );
    assert_eq!(project.json(".")["silenced"], 2);
}

#[test]
fn a_comment_above_a_methods_annotations_silences_it() {
    let project = Project::with_pool(POOL).mailer(
        r#"// chapter31-allow: unproxied-method
        @Async
        @SuppressWarnings({
            "unused)"
        })
        private void quiet() {}
        // chapter31-allow: unproxied-method
        @Deprecated int field;
        @Async
        private void loud() {}"#,
    );
    assert_eq!(project.findings("unproxied-method", "line"), json!([11]));
}

#[test]
fn a_comment_in_configuration_silences_a_finding() {
    let (key, allow) = (
        "spring.task.execution.pool.max-size",
        "chapter31-allow: max-below-core",
    );
    for (name, text, code) in [
        ("application.yml", format!("{key}: 1 # {allow}"), 0),
        ("application.yml", format!("a: it's # {allow}\n{key}: 1"), 0),
        ("application.yml", format!("a: 'b # {allow}'\n{key}: 1"), 1),
        ("application.properties", format!("# {allow}\r\n{key}=1"), 0),
        ("application.properties", format!("# {allow}\n\n{key}=1"), 1),
        (
            "application.properties",
            format!("a=b # {allow}\n{key}=1"),
            1,
        ),
    ] {
        let project = Project::empty().file(name, &text);
        project.inspect(name).exits(code);
        project.inspect(".").exits(code);
    }
}
