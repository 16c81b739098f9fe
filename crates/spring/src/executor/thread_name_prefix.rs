//! Binds `thread-name-prefix`. It is the only free text that a report shows, so it needs care that
//! no secret gets out through it.

use super::binder::Binder;
use super::settings::Setting;
use crate::config::placeholders::{self, Unresolved};
use crate::config::{Origin, Problem, Property};

const KEY: &str = "thread-name-prefix";
const SECRET_WORDS: [&str; 7] = ["pass", "pwd", "secret", "token", "key", "credential", "url"];

/// Sets `unresolved` if Boot would leave a placeholder in the threads' names.
pub fn bind(binder: &mut Binder<'_>, unresolved: &mut Option<Unresolved>) -> Setting<String> {
    let default = Setting::valid(KEY, "task-".into(), Origin::Default);
    let Some(property) = binder.look_up(KEY) else {
        return default;
    };
    let mut shown = property.value.to_string();
    match placeholders::resolve(&property, binder.environment) {
        Ok(resolved) if resolved.text.trim().is_empty() => return default,
        // The placeholders are shown as they were written.
        Ok(resolved) if resolved.sources.iter().any(|name| names_a_secret(name)) => {}
        Ok(resolved) => shown = resolved.text,
        // Any text is a valid prefix, so Boot starts, with the placeholder in its threads' names.
        Err(cause @ (Unresolved::Missing(_) | Unresolved::Maven(_))) => *unresolved = Some(cause),
        Err(cause) => {
            let problem = Problem::new(&property.origin, format!("{KEY}: {cause}"));
            binder.problems.push(problem);
        }
    }
    Setting::valid(KEY, without_next_line(shown, &property), property.origin)
}

fn names_a_secret(key: &str) -> bool {
    let key = key.to_lowercase();
    SECRET_WORDS.iter().any(|word| key.contains(word))
}

/// A stray backslash or indent can pull the next line, and its password, into a value. Where that
/// may have happened, this cuts the value before the first `=`, `:` or line break.
fn without_next_line(value: String, property: &Property) -> String {
    let has_next_line = value.trim_end().contains('\n')
        || property.may_hold_another_value && value.contains(['=', ':']);
    match value.split_once(['=', '\n', ':']) {
        Some((start, _)) if has_next_line => format!("{start}…"),
        _ => value,
    }
}
