//! Each of the executor's keys, with its type and Boot's default.

use super::binder::{Binder, VIRTUAL_THREADS};
use super::settings::Settings;
use super::thread_name_prefix;
use crate::config::placeholders::Unresolved;
use crate::config::{Environment, JavaDuration, Problem, Property, Syntax, convert, relaxed_name};
use crate::limit::Limit;

// What a message tells the user to write in place of an invalid value.
const INTEGER: &str = "a whole number, at most 2147483647";
const BOOLEAN: &str = "true or false";
const DURATION: &str =
    "a whole number with one unit, such as 60s or 1500ms, or ISO-8601, such as PT1M30S";

/// The settings, and what was noticed while they were bound.
pub struct Binding {
    pub settings: Settings,
    /// Values that Boot cannot bind.
    pub problems: Vec<Problem>,
    /// Why the thread-name prefix still has a placeholder in it, if it does.
    pub unresolved_prefix: Option<Unresolved>,
    /// The full name of every key that Boot binds.
    pub known_keys: Vec<String>,
    /// The properties under `spring.task.execution` that Boot ignores.
    pub unknown_keys: Vec<Property>,
}

pub fn bind(environment: &Environment) -> Binding {
    let mut binder = Binder::new(environment);
    let mut unresolved_prefix = None;
    let virtual_threads = binder.bind(VIRTUAL_THREADS, false, BOOLEAN, flag);
    let settings = Settings {
        core: binder.bind("pool.core-size", Limit::AtMost(8), INTEGER, limit),
        max: binder.bind("pool.max-size", Limit::Unbounded, INTEGER, limit),
        queue: binder.bind("pool.queue-capacity", Limit::Unbounded, INTEGER, limit),
        keep_alive: binder.bind(
            "pool.keep-alive",
            JavaDuration::ONE_MINUTE,
            DURATION,
            keep_alive,
        ),
        core_timeout: binder.bind("pool.allow-core-thread-timeout", true, BOOLEAN, flag),
        prefix: thread_name_prefix::bind(
            &mut binder,
            virtual_threads.value,
            &mut unresolved_prefix,
        ),
        await_termination: binder.bind("shutdown.await-termination", false, BOOLEAN, flag),
        await_period: binder.bind(
            "shutdown.await-termination-period",
            None,
            DURATION,
            optional(duration),
        ),
        accepts_after_close: binder.bind(
            "pool.shutdown.accept-tasks-after-context-close",
            false,
            BOOLEAN,
            flag,
        ),
        is_forced: binder.bind("mode", false, "auto or force", is_forced),
        concurrency_limit: binder.bind("simple.concurrency-limit", None, INTEGER, optional(limit)),
        rejects_at_limit: binder.bind(
            "simple.reject-tasks-when-limit-reached",
            false,
            BOOLEAN,
            flag,
        ),
        virtual_threads,
    };
    // Boot 4 adds these. They change no size, but are not unknown.
    binder.look_up("simple.cancel-remaining-tasks-on-close");
    binder.look_up("propagate-context");
    let unknown_keys = binder.check_other_keys();
    Binding {
        settings,
        problems: binder.problems,
        unresolved_prefix,
        known_keys: binder.known_keys,
        unknown_keys,
    }
}

fn limit(text: &str, syntax: Syntax) -> Option<Limit<i32>> {
    convert::integer(text, syntax).map(Limit::from_java_int)
}

fn flag(text: &str, syntax: Syntax) -> Option<bool> {
    // YAML makes an unquoted 0 or 1 a number, and Boot converts only text to a flag.
    let is_number = syntax == Syntax::UnquotedYaml && text.parse::<u8>().is_ok();
    convert::boolean(text).filter(|_| !is_number)
}

fn duration(text: &str, _: Syntax) -> Option<JavaDuration> {
    JavaDuration::parse(text)
}

fn keep_alive(text: &str, syntax: Syntax) -> Option<JavaDuration> {
    Some(optional(duration)(text, syntax)?.unwrap_or(JavaDuration::ONE_MINUTE))
}

fn is_forced(mode: &str, _: Syntax) -> Option<bool> {
    match relaxed_name(mode).as_str() {
        "force" => Some(true),
        "auto" | "" => Some(false),
        _ => None,
    }
}

/// Makes a converter accept an empty value, as "not set".
fn optional<T>(
    convert: impl Fn(&str, Syntax) -> Option<T>,
) -> impl Fn(&str, Syntax) -> Option<Option<T>> {
    move |text, syntax| match text {
        "" => Some(None),
        _ => convert(text, syntax).map(Some),
    }
}
