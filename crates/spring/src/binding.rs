//! Binds `spring.task.execution.*`, with Boot's defaults.

use super::NO_LIMIT;
use super::convert::{self, NANOS_IN_SECOND, Span};
use super::environment::Environment;
use super::findings::Finding;
use super::placeholders::{self, Resolved, Unresolved};
use super::source::{Form, Origin, Property, relax};
use crate::input::quote;
use crate::suggest;

const PREFIX: &str = "spring.task.execution";
const VIRTUAL_THREADS: &str = "spring.threads.virtual.enabled";
const SECRET_WORDS: [&str; 7] = ["pass", "pwd", "secret", "token", "key", "credential", "url"];

#[derive(Debug, Clone)]
pub struct Setting<T> {
    /// Without the prefix.
    pub key: &'static str,
    pub value: T,
    pub origin: Origin,
    /// Boot cannot bind what was written, so `value` is only the nearest guess.
    pub is_invalid: bool,
}

pub struct Settings {
    pub core: Setting<i32>,
    pub max: Setting<i32>,
    pub queue: Setting<i32>,
    pub keep_alive: Setting<Span>,
    pub core_timeout: Setting<bool>,
    pub prefix: Setting<String>,
    pub await_termination: Setting<bool>,
    pub await_period: Setting<Option<Span>>,
    pub accepts_after_close: Setting<bool>,
    pub is_forced: Setting<bool>,
    pub concurrency_limit: Setting<Option<i32>>,
    pub rejects_at_limit: Setting<bool>,
    pub virtual_threads: Setting<bool>,
}

impl Settings {
    /// The pool takes its keep-alive in whole seconds, as an `int`.
    pub fn keep_alive_seconds(&self) -> i32 {
        self.keep_alive.value.nanos.div_euclid(NANOS_IN_SECOND) as i32
    }
}

const INTEGER: &str = "a whole number, at most 2147483647";
const BOOLEAN: &str = "true or false";
const DURATION: &str =
    "a whole number with one unit, such as 60s or 1500ms, or ISO-8601, such as PT1M30S";

pub fn bind(environment: &Environment, findings: &mut Vec<Finding>) -> Settings {
    let mut binder = Binder {
        environment,
        findings,
        known: Vec::new(),
    };
    let a_minute = Span {
        nanos: 60 * NANOS_IN_SECOND,
        has_unit: true,
    };
    let mode = |text: &str, _| {
        ["auto", "force", ""]
            .iter()
            .position(|mode| *mode == relax(text))
            .map(|position| position == 1)
    };
    let limit = |text: &str, form| {
        if text.is_empty() {
            Some(None)
        } else {
            convert::integer(text, form).map(Some)
        }
    };
    let duration = |text: &str, _| {
        if text.is_empty() {
            Some(None)
        } else {
            convert::duration(text).map(Some)
        }
    };
    let settings = Settings {
        core: binder.bind("pool.core-size", 8, INTEGER, convert::integer),
        max: binder.bind("pool.max-size", NO_LIMIT, INTEGER, convert::integer),
        queue: binder.bind("pool.queue-capacity", NO_LIMIT, INTEGER, convert::integer),
        keep_alive: binder.bind("pool.keep-alive", a_minute, DURATION, |text, form| {
            Some(duration(text, form)?.unwrap_or(a_minute))
        }),
        core_timeout: binder.flag("pool.allow-core-thread-timeout", true),
        prefix: binder.prefix(),
        await_termination: binder.flag("shutdown.await-termination", false),
        await_period: binder.bind(
            "shutdown.await-termination-period",
            None,
            DURATION,
            duration,
        ),
        accepts_after_close: binder.flag("pool.shutdown.accept-tasks-after-context-close", false),
        is_forced: binder.bind("mode", false, "auto or force", mode),
        concurrency_limit: binder.bind("simple.concurrency-limit", None, INTEGER, limit),
        rejects_at_limit: binder.flag("simple.reject-tasks-when-limit-reached", false),
        virtual_threads: binder.bind(VIRTUAL_THREADS, false, BOOLEAN, |text, _| {
            convert::boolean(text).or(text.is_empty().then_some(false))
        }),
    };
    binder.report_near_misses();
    binder.report_strangers();
    settings
}

struct Binder<'a> {
    environment: &'a Environment,
    findings: &'a mut Vec<Finding>,
    known: Vec<String>,
}

impl Binder<'_> {
    fn find(&mut self, key: &str) -> Option<Property> {
        let full = if key == VIRTUAL_THREADS {
            key.into()
        } else {
            format!("{PREFIX}.{key}")
        };
        self.known.push(full.clone());
        self.environment.get(&full)
    }

    fn flag(&mut self, key: &'static str, default: bool) -> Setting<bool> {
        self.bind(key, default, BOOLEAN, |text, _| convert::boolean(text))
    }

    fn bind<T>(
        &mut self,
        key: &'static str,
        default: T,
        wanted: &str,
        convert: impl Fn(&str, Form) -> Option<T>,
    ) -> Setting<T> {
        let Some(property) = self.find(key) else {
            return Setting {
                key,
                value: default,
                origin: Origin::Default,
                is_invalid: false,
            };
        };
        let form = if property.value.contains("${") {
            Form::Text
        } else {
            property.form
        };
        let (value, problem) = match placeholders::resolve(&property, self.environment) {
            Err(unresolved) => (
                default,
                Some(format!("{unresolved}: set it, or give it a default")),
            ),
            Ok(resolved) => match (
                convert(&resolved.text, form),
                convert(resolved.text.trim(), form),
            ) {
                (Some(value), _) => (value, None),
                (None, Some(value)) => (
                    value,
                    Some("Boot does not trim the white space around this value: remove it".into()),
                ),
                (None, None) => (
                    default,
                    Some(format!(
                        "Boot cannot bind {}: write {wanted}",
                        describe(&property, &resolved)
                    )),
                ),
            },
        };
        let is_invalid = problem.is_some();
        self.findings.extend(
            problem.map(|problem| {
                Finding::invalid(property.origin.clone(), format!("{key}: {problem}"))
            }),
        );
        Setting {
            key,
            value,
            origin: property.origin,
            is_invalid,
        }
    }

    fn prefix(&mut self) -> Setting<String> {
        let key = "thread-name-prefix";
        let setting = |value, origin| Setting {
            key,
            value,
            origin,
            is_invalid: false,
        };
        let Some(property) = self.find(key) else {
            return setting("task-".into(), Origin::Default);
        };
        let is_secret = |name: &String| {
            SECRET_WORDS
                .iter()
                .any(|word| name.to_lowercase().contains(word))
        };
        let value = match placeholders::resolve(&property, self.environment) {
            Ok(resolved) if resolved.text.trim().is_empty() => {
                return setting("task-".into(), Origin::Default);
            }
            Ok(resolved) if !resolved.sources.iter().any(is_secret) => resolved.text,
            Ok(_) => property.value.to_string(),
            // Any text binds, so Boot starts, with the placeholder in its threads' names.
            Err(unresolved @ (Unresolved::Missing(_) | Unresolved::Maven(_))) => {
                let message = format!(
                    "{key}: {unresolved}, so it stays in the threads' names: set it, or give it a default"
                );
                self.findings.push(Finding::warning(
                    "unresolved-placeholder",
                    property.origin.clone(),
                    message,
                ));
                property.value.to_string()
            }
            Err(unresolved) => {
                self.findings.push(Finding::invalid(
                    property.origin.clone(),
                    format!("{key}: {unresolved}"),
                ));
                property.value.to_string()
            }
        };
        // A stray backslash or indent can pull the next line, and its password, into this value.
        let is_spill =
            value.trim_end().contains('\n') || property.is_shared && value.contains(['=', ':']);
        setting(
            if is_spill {
                format!(
                    "{}…",
                    value.split(['=', '\n', ':']).next().unwrap_or_default()
                )
            } else {
                value
            },
            property.origin,
        )
    }

    fn report_near_misses(&mut self) {
        let own = Vec::from_iter(
            self.known
                .iter()
                .filter(|key| key.starts_with(PREFIX) && !key.ends_with(".mode"))
                .cloned(),
        );
        for (property, key) in self.environment.near_misses(PREFIX, &own) {
            let message = format!(
                "Boot ignores {}; the nearest real key is {key}",
                quote(&property.key)
            );
            self.findings.push(Finding::warning(
                "unknown-key",
                property.origin.clone(),
                message,
            ));
        }
    }

    fn report_strangers(&mut self) {
        let relaxed = Vec::from_iter(self.known.iter().map(|key| relax(key)));
        let short_names: Vec<_> = self
            .known
            .iter()
            .filter_map(|key| key.strip_prefix(PREFIX)?.strip_prefix('.'))
            .collect();
        for Property {
            key, value, origin, ..
        } in self.environment.strangers(PREFIX, &self.known)
        {
            let name = relax(&key);
            let is_group = relaxed.iter().any(|known| is_below(known, &name));
            let is_parent = relaxed.iter().any(|known| is_below(&name, known));
            let shown = key.get(PREFIX.len() + 1..).unwrap_or(&key);
            if is_group && !["", "~", "null"].contains(&&*value) {
                let message = format!(
                    "{} takes keys, not a value: is the space after a colon missing?",
                    quote(&key)
                );
                self.findings.push(Finding::invalid(origin, message));
            } else if !is_group {
                let last = shown.rsplit('.').next().unwrap_or(shown);
                let same_leaf = short_names.iter().find(|known| {
                    !is_parent && known.rsplit('.').next().map(relax) == Some(relax(last))
                });
                let nearest = same_leaf.copied().or_else(|| {
                    suggest::nearest(&shown.replace('_', "-"), short_names.iter().copied())
                });
                let message = format!(
                    "Boot ignores {}; the nearest real key is {PREFIX}.{}",
                    quote(shown),
                    nearest.unwrap_or_default()
                );
                let advice = if relax(last).contains("policy") || relax(last).contains("handler") {
                    ", and none sets the rejection policy"
                } else {
                    ""
                };
                self.findings
                    .push(Finding::warning("unknown-key", origin, message + advice));
            }
        }
    }
}

fn is_below(name: &str, parent: &str) -> bool {
    name.strip_prefix(parent)
        .is_some_and(|rest| rest.starts_with('.'))
}

/// Names an invalid value, and quotes it only if it cannot be, or hold, another key's.
fn describe(property: &Property, resolved: &Resolved) -> String {
    match resolved.sources.first() {
        Some(source) => format!("the value of ${{{source}}}"),
        None if resolved.text.is_empty() => "an empty value".into(),
        None if property.is_shared
            || resolved.text.len() > 24
            || resolved.text.contains(['=', ':', '\n']) =>
        {
            "this value".into()
        }
        None => quote(&resolved.text),
    }
}
