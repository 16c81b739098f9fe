//! `boot/settings.jsonl` holds files, and what Spring Boot 3.5.6 made of them on its class path.

use std::collections::BTreeMap;
use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use spring_reader::Inspection;

/// The settings, under the names that the cases use, or why Boot would not start.
fn inspect(case: &Value) -> Result<Value, String> {
    let directory = tempfile::tempdir().unwrap();
    for (name, content) in case["files"].as_object().unwrap() {
        let bytes = match content["base64"].as_str() {
            Some(encoded) => BASE64_STANDARD.decode(encoded).unwrap(),
            None => content.as_str().unwrap().into(),
        };
        let path = directory.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    // The only argument is `--profile`.
    let profiles = case["args"][1].as_str().into_iter();
    let profiles = Vec::from_iter(profiles.flat_map(|list| list.split(',').map(String::from)));
    let variables: BTreeMap<_, _> = serde_json::from_value(case["env"].clone()).unwrap();

    let inspection = Inspection::of_class_path(directory.path(), &profiles, variables)
        .map_err(|error| error.to_string())?;
    if inspection.boot_would_fail() {
        return Err(inspection.findings[0].message.clone());
    }
    let settings = inspection.settings;
    Ok(json!({
        "core": settings.core.value.to_java_int(),
        "max": settings.max.value.to_java_int(),
        "queue": settings.queue.value.to_java_int(),
        "keep_alive_ms": i64::from(settings.keep_alive_seconds()) * 1000,
        "core_timeout": settings.core_timeout.value,
        "prefix": settings.prefix.value,
        "await_termination": settings.await_termination.value,
        "await_termination_ms": settings.await_period.value.map(|period| period.millis() as i64),
        "virtual_threads": settings.virtual_threads.value,
    }))
}

#[test]
fn every_case_gets_boots_answer() {
    let cases = Vec::from_iter(include_str!("boot/settings.jsonl").lines());
    let mut wrong = Vec::new();
    for line in &cases {
        let case: Value = serde_json::from_str(line).unwrap();
        let (expected, ours) = (case["expected"].as_object().unwrap(), inspect(&case));
        let agrees = match &ours {
            Ok(ours) => expected.iter().all(|(key, value)| ours[key] == *value),
            Err(_) => expected.contains_key("fails"),
        };
        if !agrees {
            wrong.push(format!(
                "{}: Boot {}, we {ours:?}",
                case["name"], case["expected"]
            ));
        }
    }
    assert!(
        !cases.is_empty() && wrong.is_empty(),
        "{}",
        wrong.join("\n")
    );
}
