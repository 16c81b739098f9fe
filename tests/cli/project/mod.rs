//! `inspect DIR`: its options and its reports. The `spring-reader` crate tests what is found.

mod options;
mod quoting;
mod reports;
mod sarif;

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::lab::{Ran, command, finish};

const SECRET: &str = "hunter2secret";
const POM: &str = "<project><parent><groupId>org.springframework.boot</groupId>
<artifactId>spring-boot-starter-parent</artifactId><version>3.5.6</version></parent>
<artifactId>shop</artifactId></project>";
const IMPORTS: &str = "package shop; import org.springframework.boot.autoconfigure.*; \
    import org.springframework.context.annotation.*; import org.springframework.stereotype.*; \
    import org.springframework.scheduling.annotation.*; import java.util.concurrent.*; \
    import org.springframework.scheduling.concurrent.*;";
/// It refuses the 15th task.
const POOL: &str = "pool.setCorePoolSize(2); pool.setMaxPoolSize(4); pool.setQueueCapacity(10);";

struct Project(TempDir);

impl Project {
    fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// An application whose only pool is set up by `statements`.
    fn with_pool(statements: &str) -> Self {
        Self::empty().application(".", statements)
    }

    fn application(self, module: &str, statements: &str) -> Self {
        let code = format!(
            "@SpringBootApplication @EnableAsync public class App {{
            @Bean public ThreadPoolTaskExecutor taskExecutor() {{
            ThreadPoolTaskExecutor pool = new ThreadPoolTaskExecutor(); {statements} return pool; }} }}"
        );
        let pom = POM.replace("shop", &format!("shop-{module}"));
        self.file(&format!("{module}/pom.xml"), &pom)
            .java(module, "App", &code)
    }

    /// Adds a bean with the `@Async` method `send`, and with `members` from its second line on.
    fn mailer(self, members: &str) -> Self {
        self.mailer_in(".", members)
    }

    fn mailer_in(self, module: &str, members: &str) -> Self {
        let start = "@Service public class Mailer { @Async public void send(Object text) {}";
        self.java(module, "Mailer", &format!("{start}\n{members}\n}}"))
    }

    fn java(self, module: &str, class: &str, code: &str) -> Self {
        let path = format!("{module}/src/main/java/shop/{class}.java");
        self.file(&path, &format!("{IMPORTS} {code}"))
    }

    fn file(self, name: &str, text: &str) -> Self {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    /// Runs `inspect` in the project's directory. No run may print the secret.
    fn inspect(&self, arguments: &str) -> Ran {
        let mut inspect = command(&["inspect"]);
        inspect.args(arguments.split_whitespace());
        let ran = finish(inspect.env_clear().current_dir(&self.0), b"");
        let printed = format!("{}{}", ran.stdout, ran.stderr);
        assert!(!printed.contains(SECRET), "{printed}");
        ran
    }

    fn json(&self, arguments: &str) -> Value {
        let ran = self.inspect(&format!("{arguments} --format json"));
        serde_json::from_str(&ran.stdout).expect(&ran.stderr)
    }

    /// One field of each finding with this id.
    fn findings(&self, id: &str, field: &str) -> Value {
        let report = self.json(".");
        let findings = report["findings"].as_array().unwrap().iter();
        let findings = findings.filter(|finding| finding["id"] == id);
        findings.map(|finding| finding[field].clone()).collect()
    }
}

/// Asserts that `text` has each of `parts`, in order, however it is spaced and wrapped.
#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let flowed = Vec::from_iter(text.split_whitespace()).join(" ");
    let mut rest = flowed.as_str();
    for part in parts {
        let found = rest.split_once(part);
        rest = found
            .unwrap_or_else(|| panic!("{part:?} is not next in:\n{text}"))
            .1;
    }
}
