//! Writes small projects to disk, and inspects them.

#![allow(dead_code, reason = "each test file uses a part of this")]

use std::fs;

use spring_reader::{Application, Options, Project, RunsOn, inspect_project};

pub const APPLICATION: &str = "@SpringBootApplication @EnableAsync class Shop {}\n";

pub fn inspect_files(files: &[(&str, &str)], options: &Options) -> Project {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    inspect_project(dir.path(), options).unwrap()
}

/// One source file, and `application.properties`. Unless the source has an application class, it gets one.
pub fn inspect_source(
    file: &str,
    source: &str,
    properties: &str,
    options: &Options,
) -> Application {
    let path = format!("src/main/java/{file}");
    let mut files = vec![
        (path.as_str(), source),
        ("src/main/resources/application.properties", properties),
    ];
    if !source.contains("@SpringBootApplication") {
        files.push(("src/main/java/Shop.java", APPLICATION));
    }
    let mut project = inspect_files(&files, options);
    assert!(
        !project
            .notes
            .iter()
            .any(|note| note.contains("not read in full")),
        "{:?}",
        project.notes
    );
    project.applications.remove(0)
}

/// The name of each method's executor, or `-` for none and `?` for an unknown one.
pub fn routes(application: &Application) -> Vec<&str> {
    let names = application
        .methods
        .iter()
        .map(|method| match &method.runs_on {
            RunsOn::Executor(name) => name.as_str(),
            RunsOn::Nothing(_) => "-",
            RunsOn::Unknown(_) => "?",
        });
    names.collect()
}

pub fn finding_ids(application: &Application) -> Vec<&'static str> {
    application
        .findings
        .iter()
        .map(|finding| finding.rule.id)
        .collect()
}
