//! The JSON report: one object.

use anyhow::Result;
use serde_json::{Value, json};
use spring_reader::{Finding, Inspection, Origin};

use super::rows::{Row, rows};
use crate::inspect::confirm::ConfirmedLadder;
use crate::ui::json::document;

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

pub fn json(
    Inspection {
        settings,
        findings,
        notes,
    }: &Inspection,
    ladder: Option<&ConfirmedLadder>,
) -> Result<String> {
    let finding = |finding: &Finding| {
        with_origin(
            json!({ "id": finding.rule.id, "message": finding.message, "fatal": finding.is_error() }),
            &finding.origin,
        )
    };
    let value =
        |row: &Row<'_>| with_origin(json!({ "key": row.key, "value": row.shown }), row.origin);
    document(&json!({
        "core": settings.core.value.to_java_int(),
        "max": settings.max.value.to_java_int(),
        "queue": settings.queue.value.to_java_int(),
        "keep_alive_ms": i64::from(settings.keep_alive_seconds()) * 1000,
        "core_timeout": settings.core_timeout.value,
        "prefix": settings.prefix.value,
        "await_termination": settings.await_termination.value,
        "await_termination_ms": settings.await_period.value.map(|period| period.millis() as i64),
        "virtual_threads": settings.virtual_threads.value,
        "findings": Vec::from_iter(findings.iter().map(finding)),
        "values": Vec::from_iter(rows(settings).iter().map(value)),
        "ladder": ladder,
        "notes": notes,
    }))
}
