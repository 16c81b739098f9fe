//! boot/projects.jsonl and boot/more-projects.jsonl have small projects, each with what Spring Boot
//! 3.5.6 did when it was run.

mod support;

use std::collections::BTreeSet;

use serde_json::{Value, json};
use spring_reader::{
    Application, Executor, Finding, Limit, Options, Origin, RunsOn, Severity, Sourced,
};

/// The findings of which a case lists every one.
const JUDGED: &str = "self-invocation not-a-bean unread-future async-in-transaction waits-in-transaction \
    waits-on-own-pool unproxied-method illegal-return-type unknown-executor ambiguous-executor \
    async-not-enabled uninitialized-executor unmanaged-executor";

/// The cases in which the answer is incomplete: something is unknown, or a finding is missed.
/// Nothing that is said of them may be wrong.
const INCOMPLETE: &[&str] = &[
    // Which beans exist, or which is preferred, is unknown.
    "conditional-on-bean",
    "import-selector",
    "not-a-web-application",
    "own-condition",
    "pool-component-with-priority",
    "profile-added-in-main",
    "registered-in-code",
    // A size is unknown.
    "default-properties-in-main",
    "properties-map",
    "size-from-loop",
    "static-field-set-by-component",
    "subclass-replaces-queue",
    "switch-and-early-return",
    "value-on-static-field",
    // Every pool that is a bean is taken to be shut down.
    "jdk-pool-without-destroy-method",
    "own-factory-bean",
    "prototype-scope",
    // There is no finding for this failure at start-up.
    "injected-into-itself",
    "interface-proxy-injected-by-class",
    "same-name-twice",
    "value-missing",
];

/// How an answer differs from Boot's.
#[derive(Default)]
struct Differences {
    wrong: Vec<String>,
    left_open: Vec<String>,
}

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

impl Differences {
    fn between(expected: &Value, application: &Application) -> Self {
        let mut differences = Self::default();
        if let Some(failure) = expected.get("fails") {
            let mut findings = application.findings.iter();
            if !findings.any(|found| found.severity == Severity::Error) {
                differences
                    .left_open
                    .push(format!("no error, and Boot fails with {failure}"));
            }
            return differences;
        }
        let list = |name: &str| expected[name].as_array().unwrap().as_slice();
        differences.compare_executors(list("executors"), application);
        differences.compare_methods(list("methods"), application);
        differences.compare_findings(list("findings"), application);
        differences
    }

    fn compare_executors(&mut self, expected: &[Value], application: &Application) {
        for pool in expected {
            let mut executors = application.executors.iter().map(executor);
            let ours = executors
                .find(|ours| ours["name"] == pool["name"])
                .unwrap_or_default();
            for (key, value) in pool.as_object().unwrap() {
                if !value.is_null() {
                    self.compare(
                        &format!("{} {key}", pool["name"]),
                        value,
                        Some(&ours[key]).filter(|ours| !ours.is_null() && *ours != "unknown"),
                    );
                }
            }
        }
    }

    fn compare_methods(&mut self, expected: &[Value], application: &Application) {
        let mut ours = Vec::from_iter(&application.methods);
        for method in expected {
            let subject = format!("{}.{}", method["class"], method["method"]);
            let position = ours
                .iter()
                .position(|ours| method["class"] == ours.class && method["method"] == ours.name);
            let Some(position) = position else {
                self.wrong.push(format!("missing {subject}"));
                continue;
            };
            let executor = match &ours.remove(position).runs_on {
                RunsOn::Executor(name) => Some(json!(name)),
                RunsOn::Nothing(_) => Some(Value::Null),
                RunsOn::Unknown(_) => None,
            };
            self.compare(&subject, &method["executor"], executor.as_ref());
        }
        self.wrong.extend(
            ours.iter()
                .map(|method| format!("extra {}.{}", method.class, method.name)),
        );
    }

    fn compare_findings(&mut self, expected: &[Value], application: &Application) {
        let judged = application
            .findings
            .iter()
            .filter(|found| JUDGED.split(' ').any(|id| id == found.rule.id));
        let ours = BTreeSet::from_iter(judged.map(|found| finding_key(&finding(found))));
        let theirs = BTreeSet::from_iter(expected.iter().map(finding_key));
        self.left_open.extend(
            theirs
                .difference(&ours)
                .map(|item| format!("missing {item}")),
        );
        self.wrong
            .extend(ours.difference(&theirs).map(|item| format!("extra {item}")));
    }

    /// `ours` is `None` where the answer is unknown.
    fn compare(&mut self, subject: &str, expected: &Value, ours: Option<&Value>) {
        match ours {
            Some(ours) if ours == expected => {}
            Some(ours) => self
                .wrong
                .push(format!("{subject}: expected {expected}, got {ours}")),
            None => self
                .left_open
                .push(format!("{subject}: expected {expected}, got unknown")),
        }
    }
}

#[test]
fn every_project_gets_the_answers_of_real_boot() {
    let mut failures = Vec::new();
    let cases = [
        include_str!("boot/projects.jsonl"),
        include_str!("boot/more-projects.jsonl"),
    ];
    for line in cases.into_iter().flat_map(str::lines) {
        let case: Value = serde_json::from_str(line).unwrap();
        let name = case["name"].as_str().unwrap();
        let files = case["files"].as_object().unwrap().iter();
        let files =
            Vec::from_iter(files.map(|(name, text)| (name.as_str(), text.as_str().unwrap())));
        let options = Options {
            profiles: Vec::from_iter(case["args"][1].as_str().map(str::to_owned)),
            ..Options::default()
        };
        let project = support::inspect_files(&files, &options);
        let Differences {
            mut wrong,
            left_open,
        } = Differences::between(&case["expected"], &project.applications[0]);
        if !INCOMPLETE.contains(&name) {
            wrong.extend(left_open);
        } else if left_open.is_empty() {
            wrong.push("it is listed as incomplete, and is not".into());
        }
        failures.extend(
            wrong
                .iter()
                .map(|difference| format!("{name}: {difference}")),
        );
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn aspectj_mode_has_no_thread_for_each_task() {
    let source = "@SpringBootApplication @EnableAsync(mode = AdviceMode.ASPECTJ) class App {
            @Bean ExecutorService workers() { return Executors.newFixedThreadPool(3); }
        }
        @Service class Jobs { @Async public void send() {} }";
    let application = support::inspect_source("App.java", source, "", &Options::default());
    assert_eq!(support::routes(&application), ["?"]);
    assert!(!support::finding_ids(&application).contains(&"ambiguous-executor"));
}
