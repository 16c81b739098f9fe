//! The findings about calls, on small projects. A comment `// => id` marks each line that gets one.

mod connections;
mod context;
mod futures;
mod kotlin;
mod receivers;
mod scale;
#[path = "../support/mod.rs"]
mod support;
mod transactions;

use std::collections::BTreeSet;

use spring_reader::{Application, Finding, Options, Origin};

const IDS: [&str; 8] = [
    "self-invocation",
    "not-a-bean",
    "unread-future",
    "async-in-transaction",
    "waits-in-transaction",
    "waits-on-own-pool",
    "context-lost",
    "connections-short",
];

const POM: &str = "<project>
  <parent>
    <groupId>org.springframework.boot</groupId>
    <artifactId>spring-boot-starter-parent</artifactId>
    <version>3.5.6</version>
  </parent>
  <artifactId>shop</artifactId>
  <dependencies>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-jdbc</artifactId>
    </dependency>
  </dependencies>
</project>";

const APPLICATION: (&str, &str) = (
    "App.java",
    "@SpringBootApplication @EnableAsync class App {}",
);

const TASKS: (&str, &str) = (
    "Tasks.java",
    "@Service public class Tasks {
        @Autowired private JdbcTemplate jdbc;
        @Async public void send(String id) {}
        @Async public CompletableFuture<String> fetch(String id) { return null; }
        @Async public CompletableFuture<String> query(String id) { jdbc.execute(id); return null; }
    }",
);

/// A file replaces the application's own of the same name.
fn inspect(files: &[(&str, &str)]) -> Application {
    let placed = [("pom.xml", POM), APPLICATION]
        .into_iter()
        .chain(files.iter().copied());
    let placed = Vec::from_iter(placed.map(|(name, text)| match name.rsplit('.').next() {
        Some("java" | "kt") => (
            format!("src/main/java/shop/{name}"),
            format!("package shop; {text}\n"),
        ),
        Some("properties") => (format!("src/main/resources/{name}"), text.into()),
        _ => (name.into(), text.into()),
    }));
    let files = Vec::from_iter(
        placed
            .iter()
            .map(|(path, text)| (path.as_str(), text.as_str())),
    );
    let mut project = support::inspect_files(&files, &Options::default());
    let unread = project
        .notes
        .iter()
        .filter(|note| note.contains(".java") || note.contains(".kt"));
    assert_eq!(Vec::from_iter(unread), Vec::<&String>::new());
    project.applications.remove(0)
}

/// Checks that exactly the marked lines get findings, and returns those.
#[track_caller]
fn check(files: &[(&str, &str)]) -> Vec<Finding> {
    let mut expected = BTreeSet::new();
    for (name, text) in files {
        for (line, number) in text.lines().zip(1..) {
            let ids = line
                .split_once("// => ")
                .into_iter()
                .flat_map(|(_, ids)| ids.split(' '));
            expected.extend(ids.map(|id| format!("{name}:{number} {id}")));
        }
    }
    let mut findings = inspect(files).findings;
    findings.retain(|finding| IDS.contains(&finding.rule.id));
    let found = BTreeSet::from_iter(findings.iter().map(|finding| match &finding.origin {
        Origin::File { name, line } => format!(
            "{}:{line} {}",
            name.rsplit('/').next().unwrap(),
            finding.rule.id
        ),
        other => panic!("{} is at {other}", finding.rule.id),
    }));
    let (missing, extra) = (
        Vec::from_iter(&expected - &found),
        Vec::from_iter(&found - &expected),
    );
    assert!(
        missing.is_empty() && extra.is_empty(),
        "missing {missing:#?}, extra {extra:#?}"
    );
    assert!(findings.iter().all(|finding| finding.fix.is_some()));
    findings
}

/// The same, for one Java file beside [`TASKS`].
#[track_caller]
fn check_java(text: &str) -> Vec<Finding> {
    check(&[TASKS, ("Code.java", text)])
}
