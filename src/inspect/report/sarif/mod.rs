//! The SARIF 2.1.0 report, for code scanning.

mod location;

use std::collections::HashMap;
use std::hash::Hasher;

use anyhow::Result;
use fnv::FnvHasher;
use serde_json::{Value, json};
use spring_reader::{Origin, Project, RULES, Rule};

use crate::inspect::review::{Reported, Review};
use crate::inspect::subject::Subject;
use crate::lab::experiments::command_to_see;
use crate::ui::json::document;
use crate::ui::text::{visible, visible_line};
use location::{BASE_ID, Locator};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

pub fn sarif(subject: Subject<'_>, project: &Project, review: &Review<'_>) -> Result<String> {
    let locator = Locator::new(subject, project);
    let mut occurrences = HashMap::new();
    let results = review.reported.iter().map(|reported| {
        let location = locator.locate(reported);
        let hash = fingerprint(reported, &location["artifactLocation"]);
        let occurrence = occurrences
            .entry(hash)
            .and_modify(|it| *it += 1)
            .or_insert(1);
        let id = reported.finding.rule.id;
        json!({
            "ruleId": id,
            "ruleIndex": RULES.iter().position(|rule| rule.id == id),
            "level": reported.finding.severity,
            "message": plain_text(&message(reported, project)),
            "locations": [{ "physicalLocation": location }],
            "partialFingerprints": { "chapter31/v1": format!("{hash:016x}:{occurrence}") },
        })
    });
    let results = Vec::from_iter(results);
    // Among other things, the notes name each file that was skipped.
    let notes = project.notes.iter();
    let notes =
        notes.map(|note| json!({ "level": "note", "message": plain_text(&visible_line(note)) }));
    document(&json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "chapter31",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": Vec::from_iter(RULES.iter().map(|it| rule(it))),
            } },
            "originalUriBaseIds": { BASE_ID: { "description": plain_text(
                "The root of the Git repository or, outside one, the directory that was inspected."
            ) } },
            "invocations": [{
                "executionSuccessful": true,
                "toolExecutionNotifications": Vec::from_iter(notes),
            }],
            "results": results,
        }],
    }))
}

fn rule(rule: &Rule) -> Value {
    let mut help = format!(
        "{}\n\n{}\n\n`chapter31 explain {}` has an example and its fix.",
        rule.why, rule.advice, rule.id
    );
    if let Some(command) = rule.experiment.map(command_to_see) {
        help += &format!(" `{command}` shows it happen.");
    }
    json!({
        "id": rule.id,
        "shortDescription": plain_text(rule.summary),
        "fullDescription": plain_text(rule.why),
        "help": { "text": escaped(&help), "markdown": escaped(&help) },
        "defaultConfiguration": { "level": rule.severity },
    })
}

fn message(reported: &Reported<'_>, project: &Project) -> String {
    let finding = reported.finding;
    let mut message = finding.message.clone();
    // Such a finding's location is only the nearest file.
    if !matches!(finding.origin, Origin::File { .. }) {
        message += &format!(" ({})", finding.origin);
    }
    if project.applications.len() > 1 {
        message += &format!(" (in {})", reported.applications.join(", "));
    }
    let fix = finding
        .fix
        .as_ref()
        .map(|fix| format!("\n\nFix:\n{}", visible(fix)));
    visible_line(&message) + &fix.unwrap_or_default()
}

fn plain_text(text: &str) -> Value {
    json!({ "text": escaped(text) })
}

/// SARIF reads `{0}` as a placeholder and `[text](target)` as a link. Other brackets mean nothing,
/// and a viewer would show a backslash before them.
fn escaped(text: &str) -> String {
    let text = text.replace('{', "{{").replace('}', "}}");
    if !text.contains("](") {
        return text;
    }
    text.replace('\\', r"\\")
        .replace('[', r"\[")
        .replace(']', r"\]")
}

/// What identifies a finding from one commit to the next. It leaves out the line's number and the
/// message, which edits elsewhere change.
fn fingerprint(reported: &Reported<'_>, artifact: &Value) -> u64 {
    let finding = reported.finding;
    let parts = [
        Some(finding.rule.id),
        artifact["uri"].as_str(),
        finding.class.as_deref(),
        reported.source.as_deref(),
    ];
    let mut hasher = FnvHasher::default();
    hasher.write(parts.map(Option::unwrap_or_default).join("\n").as_bytes());
    hasher.finish()
}
