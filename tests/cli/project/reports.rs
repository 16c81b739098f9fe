//! The text and the JSON.

use serde_json::{Value, json};

use super::{POOL, Project, assert_in_order};

fn fields<const N: usize>(entry: &Value, names: [&str; N]) -> Value {
    json!(names.map(|name| entry.get(name).expect(name)).as_slice())
}

#[test]
fn the_text_has_the_pools_then_the_findings() {
    let project = Project::with_pool(POOL).mailer("public void greet() { send(1); }");
    let text = project.inspect(".").exits(0).stdout;
    assert_in_order(
        &text,
        &[
            "taskExecutor pool 2 4 10 abort 1 App.java:2",
            "1 method: Mailer.send",
            "submission 15 is the first to be refused",
            "3.5.6",
            "warning self-invocation",
            "src/main/java/shop/Mailer.java:2 2 | public void greet() { send(1); }",
            "Fix:",
            "chapter31 run self-invocation",
            "2 source files: 1 warning.",
        ],
    );
    assert!(!text.contains("ever refused"), "{text}");
}

#[test]
fn the_text_says_what_a_full_pool_does() {
    let policy =
        |name| format!("{POOL} pool.setRejectedExecutionHandler(new ThreadPoolExecutor.{name}());");
    for (statements, sentence) in [
        (
            policy("CallerRunsPolicy"),
            "15 is the first to run on its caller's thread",
        ),
        (policy("DiscardPolicy"), "15 is the first to be dropped"),
        (
            "pool.setCorePoolSize(3);".into(),
            "wait for 3 threads in a queue with no bound",
        ),
        (
            "pool.setQueueCapacity(3);".into(),
            "each task starts a thread",
        ),
    ] {
        let text = Project::with_pool(&statements)
            .mailer("")
            .inspect(".")
            .stdout;
        assert_in_order(&text, &[sentence]);
    }
    let unused = Project::with_pool(POOL).inspect(".").stdout;
    assert!(!unused.contains("submission"), "{unused}");
}

#[test]
fn the_json_lists_executors_methods_and_findings() {
    let report = Project::with_pool(POOL)
        .mailer("@Async private void hidden() {}")
        .json(".");
    assert_eq!(
        fields(
            &report["executors"][0],
            [
                "name", "kind", "core", "max", "queue", "policy", "file", "line"
            ]
        ),
        json!([
            "taskExecutor",
            "pool",
            2,
            4,
            10,
            "abort",
            "src/main/java/shop/App.java",
            2
        ])
    );
    let method = |at: usize| {
        fields(
            &report["methods"][at],
            ["class", "method", "executor", "line"],
        )
    };
    assert_eq!(method(0), json!(["Mailer", "send", "taskExecutor", 1]));
    assert_eq!(method(1), json!(["Mailer", "hidden", null, 2]));
    assert!(report["methods"][1]["why"].is_string());
    assert_eq!(report["methods"][0].get("application"), None);
    assert_eq!(
        fields(
            &report["findings"][0],
            ["id", "severity", "fatal", "source"]
        ),
        json!([
            "unproxied-method",
            "warning",
            false,
            "@Async private void hidden() {}"
        ])
    );
    assert_eq!(report["core"], 8);
}

#[test]
fn boots_own_executor_has_no_file() {
    let report = Project::with_pool("")
        .java(
            ".",
            "App",
            "@SpringBootApplication @EnableAsync public class App {}",
        )
        .mailer("")
        .json(".");
    assert_eq!(
        fields(
            &report["executors"][0],
            ["name", "core", "queue", "file", "line"]
        ),
        json!(["applicationTaskExecutor", 8, 2147483647, null, null])
    );
}

#[test]
fn what_is_not_settled_is_null_with_its_reason() {
    let project = Project::with_pool(
        "pool.setCorePoolSize(Runtime.getRuntime().availableProcessors() * 2);
        pool.setQueueCapacity(new java.util.Random().nextInt());",
    )
    .mailer("");
    let pool = &project.json(".")["executors"][0];
    assert_eq!(
        fields(pool, ["core", "queue", "formula", "first_rejected"]),
        json!([null, null, { "core": "cpus * 2" }, null])
    );
    assert!(pool["why"].as_str().unwrap().contains("queue: "), "{pool}");
    assert_in_order(
        &project.inspect(".").stdout,
        &[
            "cpus * 2 unbounded ? abort",
            "? taskExecutor (queue): unknown because",
            "--cpus N",
        ],
    );
    assert_eq!(project.json(". --cpus 3")["executors"][0]["core"], 6);
}

#[test]
fn two_hundred_findings_in_one_class_fit_on_a_screen() {
    let calls = String::from_iter((0..200).map(|n| format!("void m{n}() {{ send({n}); }}\n")));
    let project = Project::with_pool(POOL).mailer(&calls);
    let text = project.inspect(".").stdout;
    assert!(text.lines().count() < 60, "{text}");
    assert_eq!(text.matches("Fix:").count(), 1);
    assert_in_order(&text, &["200 times", "Also at lines 7, 8,", "200 warnings"]);
    assert_eq!(
        project
            .inspect(". --all")
            .stdout
            .matches(" | void m")
            .count(),
        200
    );
}

#[test]
fn several_applications_are_told_apart_and_share_a_finding() {
    let modules = "<project><modules><module>a</module><module>b</module><module>idle</module></modules></project>";
    let mut project = Project::empty()
        .file("pom.xml", modules)
        .application("idle", POOL);
    for module in ["a", "b"] {
        let app = "@SpringBootApplication @EnableAsync public class App {}";
        project = project
            .application(module, "")
            .java(module, "App", app)
            .mailer_in(module, "");
    }
    let report = project.json(".");
    let column = |list: &str, field: &str| {
        Value::from_iter(
            report[list]
                .as_array()
                .unwrap()
                .iter()
                .map(|entry| entry[field].clone()),
        )
    };
    assert_eq!(column("applications", "name"), json!(["a", "b", "idle"]));
    assert_eq!(column("methods", "application"), json!(["a", "b"]));
    assert_eq!(column("findings", "application"), json!(["a", "b"]));
    assert_in_order(
        &project.inspect(".").stdout,
        &[
            "Executors of a",
            "Executors of b",
            "no @Async method idle",
            "unbounded-queue",
            "in a, b",
            "1 warning.",
        ],
    );
}

#[test]
fn without_source_the_report_is_of_boots_own_executor() {
    let project = Project::empty().file(
        "config/application.yml",
        "spring.task.execution.pool.core-size: 3",
    );
    let row = "pool.core-size 3 config/application.yml:1";
    assert_in_order(
        &project.inspect(".").exits(0).stdout,
        &[row, "1 to 3 start a thread"],
    );
    assert_in_order(&project.inspect(".").stdout, &["has no source"]);
    let note = ["Boot's own executor only", "`chapter31 inspect DIR`"];
    assert_in_order(&project.inspect("config/application.yml").stdout, &note);
    assert_in_order(
        &project.json("config/application.yml")["notes"].to_string(),
        &note,
    );
}
