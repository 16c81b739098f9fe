//! boot/projects.jsonl has small projects, each with what Spring Boot 3.5.6 did when it was run.

mod support;

use std::collections::BTreeSet;

use serde_json::{Value, json};
use spring_reader::{Application, Executor, Finding, Limit, Options, Origin, RunsOn, Sourced};

/// The findings of which a case lists every one.
const JUDGED: &str = "self-invocation not-a-bean unread-future async-in-transaction waits-in-transaction \
    waits-on-own-pool unproxied-method illegal-return-type unknown-executor ambiguous-executor \
    async-not-enabled uninitialized-executor unmanaged-executor";

fn executor(executor: &Executor) -> Value {
    let mut entry = json!({ "name": executor.name, "kind": executor.kind.name() });
    if let Some(pool) = executor.kind.pool() {
        let count = |size: &Sourced<Limit<i32>>| json!(size.known().map(Limit::to_java_int));
        (entry["core"], entry["max"], entry["queue"]) =
            (count(&pool.core), count(&pool.max), count(&pool.queue));
        entry["policy"] = json!(pool.policy.known().map(|policy| policy.name()));
    }
    entry
}

fn finding(finding: &Finding) -> Value {
    let Origin::File { name, line } = &finding.origin else {
        return json!({ "id": finding.rule.id });
    };
    json!({ "id": finding.rule.id, "file": **name, "line": line })
}

/// Its kind and its place. That of a pool's life cycle may be on any line.
fn finding_key(finding: &Value) -> String {
    match finding["id"].as_str().unwrap() {
        id @ ("uninitialized-executor" | "unmanaged-executor") => id.into(),
        id => format!("{id} {}:{}", finding["file"], finding["line"]),
    }
}

fn differences(expected: &Value, application: &Application) -> Vec<String> {
    let list = |name: &str| expected[name].as_array().unwrap().iter();
    let mut wrong = Vec::new();
    for pool in list("executors") {
        let ours = application
            .executors
            .iter()
            .map(executor)
            .find(|ours| ours["name"] == pool["name"]);
        let ours = ours.unwrap_or_default();
        if pool
            .as_object()
            .unwrap()
            .iter()
            .any(|(key, value)| !value.is_null() && ours[key] != *value)
        {
            wrong.push(format!("expected {pool}, got {ours}"));
        }
    }
    let methods = application.methods.iter().map(|method| {
        let executor = match &method.runs_on {
            RunsOn::Executor(name) => json!(name),
            RunsOn::Nothing(_) => Value::Null,
            RunsOn::Unknown(why) => json!(why.reason),
        };
        json!({ "class": method.class, "method": method.name, "executor": executor })
    });
    let method_key = |method: &Value| {
        format!(
            "{}.{} on {}",
            method["class"], method["method"], method["executor"]
        )
    };
    let judged = application
        .findings
        .iter()
        .filter(|found| JUDGED.split(' ').any(|id| id == found.rule.id));
    let ours = methods
        .map(|method| method_key(&method))
        .chain(judged.map(|found| finding_key(&finding(found))));
    let ours = BTreeSet::from_iter(ours);
    let theirs = BTreeSet::from_iter(
        list("methods")
            .map(method_key)
            .chain(list("findings").map(finding_key)),
    );
    wrong.extend(
        theirs
            .difference(&ours)
            .map(|item| format!("missing {item}")),
    );
    wrong.extend(ours.difference(&theirs).map(|item| format!("extra {item}")));
    wrong
}

#[test]
fn every_project_gets_the_answers_of_real_boot() {
    let mut wrong = Vec::new();
    for line in include_str!("boot/projects.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let files = case["files"].as_object().unwrap().iter();
        let files =
            Vec::from_iter(files.map(|(name, text)| (name.as_str(), text.as_str().unwrap())));
        let options = Options {
            profiles: Vec::from_iter(case["args"][1].as_str().map(str::to_owned)),
            ..Options::default()
        };
        let project = support::inspect_files(&files, &options);
        let differences = differences(&case["expected"], &project.applications[0]);
        wrong.extend(
            differences
                .iter()
                .map(|difference| format!("{}: {difference}", case["name"])),
        );
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
