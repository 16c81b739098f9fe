//! The JSON report: one object.

use anyhow::Result;
use serde_json::{Map, Value, json};
use spring_reader::{Application, AsyncMethod, Executor, Origin, Project, RunsOn, Settings};

use super::columns::{self, Cell};
use super::rows::{Row, rows};
use crate::inspect::confirm::ConfirmedLadder;
use crate::inspect::review::{Reported, Review};
use crate::inspect::subject::Subject;
use crate::ui::json::document;

pub fn json(
    subject: Subject<'_>,
    project: &Project,
    review: &Review<'_>,
    ladder: Option<&ConfirmedLadder>,
) -> Result<String> {
    let applications = &project.applications;
    let in_application = |mut entry: Value, name: &str| {
        if applications.len() > 1 {
            entry["application"] = json!(name);
        }
        entry
    };
    let findings = review.reported.iter().flat_map(|reported| {
        let names = reported.applications.iter();
        names.map(|name| in_application(finding(reported), name))
    });

    let mut report = settings(&applications[0].settings);
    report["findings"] = findings.collect();
    report["silenced"] = json!(review.silenced);
    report["ladder"] = json!(ladder);
    report["notes"] = json!(project.notes);
    if let Subject::Directory(_) = subject {
        let (mut executors, mut methods) = (Vec::new(), Vec::new());
        for application in applications {
            let named = |entry| in_application(entry, &application.name);
            executors.extend(application.executors.iter().map(executor).map(named));
            methods.extend(application.methods.iter().map(method).map(named));
        }
        report["executors"] = executors.into();
        report["methods"] = methods.into();
        report["applications"] = applications.iter().map(application).collect();
        report["source_files"] = json!(project.source_files);
    }
    document(&report)
}

/// Adds the file and line, or the variable, that something came from.
fn with_origin(mut object: Value, origin: &Origin) -> Value {
    match origin {
        Origin::Default => {}
        Origin::File { name, line } => {
            (object["file"], object["line"]) = (json!(**name), json!(line))
        }
        Origin::Variable(name) => object["variable"] = json!(name),
    }
    object
}

/// Like [`with_origin`], with a null `file` and `line` where there are none.
fn with_place(mut object: Value, origin: &Origin) -> Value {
    (object["file"], object["line"]) = (Value::Null, Value::Null);
    with_origin(object, origin)
}

fn settings(settings: &Settings) -> Value {
    let value =
        |row: &Row<'_>| with_origin(json!({ "key": row.key, "value": row.shown }), row.origin);
    json!({
        "core": settings.core.value.to_java_int(),
        "max": settings.max.value.to_java_int(),
        "queue": settings.queue.value.to_java_int(),
        "keep_alive_ms": i64::from(settings.keep_alive_seconds()) * 1000,
        "core_timeout": settings.core_timeout.value,
        "prefix": settings.prefix.value,
        "await_termination": settings.await_termination.value,
        "await_termination_ms": settings.await_period.value.map(|period| period.millis() as i64),
        "virtual_threads": settings.virtual_threads.value,
        "values": Vec::from_iter(rows(settings).iter().map(value)),
    })
}

fn application(application: &Application) -> Value {
    json!({
        "name": application.name,
        "rules": application.rules,
        "profiles": application.profiles,
        "settings": settings(&application.settings),
    })
}

fn executor(Executor { name, kind, origin }: &Executor) -> Value {
    let mut entry = json!({
        "name": name,
        "kind": kind.name(),
        "first_rejected": columns::first_rejected(kind),
    });
    for (column, cell) in columns::NAMES.into_iter().zip(columns::cells(kind)) {
        entry[column] = match cell {
            Cell::Size(size) => json!(size.to_java_int()),
            Cell::Policy(policy) => json!(policy.name()),
            Cell::Absent | Cell::Unknown(_) => Value::Null,
        };
    }
    let reasons = columns::reasons(columns::unknowns(kind)).into_iter();
    let reasons = Vec::from_iter(reasons.map(|(names, reason)| format!("{names}: {reason}")));
    if !reasons.is_empty() {
        entry["why"] = json!(reasons.join("; "));
    }
    let formulas = columns::unknowns(kind)
        .filter_map(|(column, unknown)| Some((column.into(), json!(unknown.formula.as_ref()?))));
    let formulas = Map::from_iter(formulas);
    if !formulas.is_empty() {
        entry["formula"] = formulas.into();
    }
    with_place(entry, origin)
}

fn method(method: &AsyncMethod) -> Value {
    let (executor, why) = match &method.runs_on {
        RunsOn::Executor(name) => (Some(name.as_str()), None),
        RunsOn::Nothing(reason) => (None, Some(reason)),
        RunsOn::Unknown(unknown) => (Some("unknown"), Some(&unknown.reason)),
    };
    let mut entry = json!({ "class": method.class, "method": method.name, "executor": executor });
    if let Some(why) = why {
        entry["why"] = json!(why);
    }
    with_place(entry, &method.origin)
}

fn finding(reported: &Reported<'_>) -> Value {
    let finding = reported.finding;
    let entry = json!({
        "id": finding.rule.id,
        "severity": finding.severity,
        "fatal": finding.is_error(),
        "denied": reported.is_denied,
        "message": finding.message,
        "class": finding.class,
        "source": reported.source,
        "advice": finding.rule.advice,
        "fix": finding.fix,
        "experiment": finding.rule.experiment,
    });
    with_place(entry, &finding.origin)
}
