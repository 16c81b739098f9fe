//! What is shown of the project's own text. The `spring-reader` crate tests each kind of literal.

use serde_json::json;

use super::{POOL, Project, SECRET};

#[test]
fn no_format_prints_a_literal_a_comment_or_a_line_of_configuration() {
    let yaml = format!("{{password: {SECRET}, spring.task.execution.pool.coresiz: 1}}");
    let project = Project::with_pool(POOL)
        .file("src/main/resources/application.yml", &yaml)
        .mailer(&format!(
            "public void all() {{\nsend(\"{SECRET}\"); // {SECRET}\nvar a = \"\"\"\n{SECRET}\"\"\"; send(a); }}"
        ));
    assert_eq!(
        project.findings("self-invocation", "source"),
        json!(["send(\"…\");", "…\"\"\"; send(a); }"])
    );
    assert_eq!(project.findings("unknown-key", "source"), json!([null]));
    for options in ["", "--all", "--format sarif"] {
        let text = project.inspect(&format!(". {options}")).exits(0).stdout;
        assert!(text.contains("send(a);"), "{text}");
    }
}

#[test]
fn a_files_name_cannot_steer_the_terminal() {
    let project = Project::with_pool(POOL).java(
        ".",
        "a\u{1b}[2J\u{9b}\u{202e}\r\nb",
        "@Service class Odd { @Async public void send() {} void call() { send(); } }",
    );
    for options in ["--all", "--format json", "--format sarif"] {
        let text = project.inspect(&format!(". {options}")).exits(0).stdout;
        assert!(
            !text.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']),
            "{text:?}"
        );
    }
    let text = project.inspect(".").stdout;
    assert!(
        text.contains(r"a\u{1b}[2J\u{9b}\u{202e}  b.java:1"),
        "{text}"
    );
}
