//! The SARIF report.

use serde_json::{Value, json};

use super::{POOL, Project};

fn run(project: &Project, path: &str) -> Value {
    let ran = project.inspect(&format!("{path} --format sarif"));
    let log: Value = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
    assert_eq!(log["version"], "2.1.0");
    log["runs"][0].clone()
}

fn place(result: &Value) -> Value {
    let location = &result["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uriBaseId"], "%SRCROOT%");
    json!([
        location["artifactLocation"]["uri"],
        location["region"]["startLine"]
    ])
}

#[test]
fn a_result_has_its_rule_its_level_and_a_place_in_the_repository() {
    let project = Project::empty()
        .file(".git/HEAD", "")
        .application("my shop#é", POOL)
        .mailer_in("my shop#é", "void greet() { send(1); }");
    std::os::unix::fs::symlink("my shop#é", project.0.path().join("link")).unwrap();
    let run = run(&project, "link");
    let result = &run["results"][0];
    let rule = &run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!([&result["ruleId"], &rule["id"]], ["self-invocation"; 2]);
    assert_eq!(result["level"], "warning");
    assert!(
        rule["help"]["text"]
            .to_string()
            .contains("chapter31 run self-invocation")
    );
    assert_eq!(
        place(result),
        json!(["my%20shop%23%C3%A9/src/main/java/shop/Mailer.java", 2])
    );
}

#[test]
fn a_finding_about_a_default_points_to_the_nearest_file() {
    let project = Project::with_pool("")
        .java(
            ".",
            "App",
            "@SpringBootApplication @EnableAsync public class App {}",
        )
        .mailer("");
    assert_eq!(
        place(&run(&project, ".")["results"][0]),
        json!(["pom.xml", 1])
    );
    let file = "src/main/resources/application.yml";
    let project = project.file(file, "a: 1");
    for path in [".", file] {
        assert_eq!(place(&run(&project, path)["results"][0]), json!([file, 1]));
    }
}

#[test]
fn fingerprints_differ_and_outlive_added_lines() {
    let fingerprints = |above: &str| {
        let members = format!("{above}void greet() {{\nsend(1);\nsend(1);\n}}");
        let run = run(&Project::with_pool(POOL).mailer(&members), ".");
        [0, 1].map(|at| {
            run["results"][at]["partialFingerprints"]["chapter31/v1"]
                .as_str()
                .unwrap()
                .to_owned()
        })
    };
    let [first, second] = fingerprints("");
    assert_ne!(first, second);
    assert_eq!(fingerprints("int added;\n\n"), [first, second]);
}

#[test]
fn a_skipped_file_is_a_notification_whose_name_is_no_link_or_placeholder() {
    let project = Project::with_pool(POOL).java(".", "[a](b){0}", &" ".repeat(3 << 20));
    let run = run(&project, ".");
    let notes = run["invocations"][0]["toolExecutionNotifications"]
        .as_array()
        .unwrap();
    let names_it = |note: &Value| {
        note["message"]["text"]
            .as_str()
            .unwrap()
            .contains(r"\[a\](b){{0}}.java")
    };
    assert!(notes.iter().any(names_it), "{notes:?}");
}
