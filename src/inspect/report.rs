//! What `inspect` prints.

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use serde_json::{Value, json};

use super::confirm::ConfirmedLadder;
use crate::ui::input::quote;
use crate::ui::text::visible;
use spring_reader::{
    Admission, Finding, Inspection, NO_LIMIT, Origin, Setting, Settings, Span, Step,
};

const BOLD: Style = Style::new().bold();

struct Row<'a> {
    key: &'static str,
    shown: String,
    origin: &'a Origin,
}

fn row<T>(setting: &Setting<T>, show: impl FnOnce(&T) -> String) -> Row<'_> {
    let shown = if setting.is_invalid {
        "invalid".into()
    } else {
        show(&setting.value)
    };
    Row {
        key: setting.key,
        shown,
        origin: &setting.origin,
    }
}

fn span(span: &Span) -> String {
    match span.millis() {
        millis if millis % 1000 == 0 => format!("{}s", millis / 1000),
        millis => format!("{millis}ms"),
    }
}

fn rows(settings: &Settings) -> Vec<Row<'_>> {
    let size = |number: &i32| {
        if *number == NO_LIMIT {
            format!("{number} (no limit)")
        } else {
            number.to_string()
        }
    };
    let keep_alive = |written: &Span| match format!("{}s", settings.keep_alive_seconds()) {
        effective if effective == span(written) => effective,
        effective => format!("{effective} (from {})", span(written)),
    };
    vec![
        row(&settings.core, size),
        row(&settings.max, size),
        row(&settings.queue, |slots| {
            if *slots > 0 {
                size(slots)
            } else {
                format!("{slots} (hand-off)")
            }
        }),
        row(&settings.keep_alive, keep_alive),
        row(&settings.core_timeout, bool::to_string),
        row(&settings.accepts_after_close, bool::to_string),
        row(&settings.prefix, |prefix| quote(prefix)),
        row(&settings.await_termination, bool::to_string),
        row(&settings.await_period, |period| {
            period.as_ref().map_or("unset".into(), span)
        }),
        row(&settings.concurrency_limit, |limit| {
            limit.as_ref().map_or("unset".into(), size)
        }),
        row(&settings.rejects_at_limit, bool::to_string),
        row(&settings.is_forced, |is_forced| {
            if *is_forced { "force" } else { "auto" }.into()
        }),
        row(&settings.virtual_threads, bool::to_string),
    ]
}

pub fn text(inspection: &Inspection, ladder: Option<&ConfirmedLadder>) -> String {
    let rows = rows(&inspection.settings);
    let width = rows
        .iter()
        .map(|row| row.shown.chars().count())
        .max()
        .unwrap_or(0);
    let values = rows
        .iter()
        .map(|Row { key, shown, origin }| visible(&format!("{key:<48}{shown:<width$}  {origin}")));
    let findings = inspection.findings.iter().map(finding);
    let sections = [
        ("spring.task.execution", Vec::from_iter(values)),
        (
            "Findings",
            if inspection.findings.is_empty() {
                vec!["none".into()]
            } else {
                findings.collect()
            },
        ),
        (
            "Submissions to an idle pool, while no task ends",
            ladder.map_or(
                vec!["none: Boot fails with this configuration".into()],
                steps,
            ),
        ),
        (
            "Notes",
            inspection.notes.iter().map(|note| visible(note)).collect(),
        ),
    ];
    let section = |(title, lines): &(&str, Vec<String>)| {
        format!("{BOLD}{title}{BOLD:#}\n  {}\n", lines.join("\n  "))
    };
    Vec::from_iter(
        sections
            .iter()
            .filter(|(_, lines)| !lines.is_empty())
            .map(section),
    )
    .join("\n")
}

fn finding(
    Finding {
        id,
        origin,
        message,
        fatal,
    }: &Finding,
) -> String {
    let (level, style) = if *fatal {
        ("error", AnsiColor::Red.on_default())
    } else {
        ("warning", AnsiColor::Yellow.on_default())
    };
    format!(
        "{style}{level} {id}{style:#} ({})\n    {}",
        visible(&origin.to_string()),
        visible(message)
    )
}

fn steps(ladder: &ConfirmedLadder) -> Vec<String> {
    let step = |Step {
                    first,
                    last,
                    admission,
                }: &Step| {
        let range = match last {
            Some(last) if last == first => first.to_string(),
            Some(last) => format!("{first} to {last}"),
            None => format!("{first} and on"),
        };
        let admission = match admission {
            Admission::CoreThread => "start a thread",
            Admission::Queued => "wait in the queue",
            Admission::ExtraThread => "start an extra thread, and run ahead of any queue",
            Admission::VirtualThread => "start a virtual thread",
            Admission::Refused => "are refused",
            Admission::BlocksCaller => "block their caller",
        };
        format!("{range:<16} {admission}")
    };
    let mut lines = Vec::from_iter(ladder.predicted.steps.iter().map(step));
    lines.push(
        ladder
            .predicted
            .first_refused
            .map_or("None is ever refused.".into(), |first| {
                format!("The first to be refused is number {first}.")
            }),
    );
    lines.push(match ladder.confirmed {
        0 => "This was not tried on the real executor.".into(),
        all if Some(all) == ladder.predicted.first_refused => {
            "Confirmed on the real executor.".into()
        }
        some => format!("The first {some} were confirmed on the real executor."),
    });
    lines
}

/// Adds the file and line, or the variable, that something came from.
fn placed(mut object: Value, origin: &Origin) -> Value {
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
        placed(
            json!({ "id": finding.id, "message": finding.message, "fatal": finding.fatal }),
            &finding.origin,
        )
    };
    let value = |row: &Row<'_>| placed(json!({ "key": row.key, "value": row.shown }), row.origin);
    crate::ui::json::document(&json!({
        "core": settings.core.value,
        "max": settings.max.value,
        "queue": settings.queue.value,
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
