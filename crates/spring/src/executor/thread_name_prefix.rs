//! Binds `thread-name-prefix`. It is the only free text that a report shows, so it needs care that
//! no secret gets out through it.

use super::binder::Binder;
use super::settings::Setting;
use crate::config::placeholders::{self, Unresolved};
use crate::config::{Origin, Problem, Property};

const KEY: &str = "thread-name-prefix";

/// Sets `unresolved` if Boot would leave a placeholder in the threads' names.
pub fn bind(
    binder: &mut Binder<'_>,
    has_virtual_threads: bool,
    unresolved: &mut Option<Unresolved>,
) -> Setting<String> {
    let Some(property) = binder.look_up(KEY) else {
        return Setting::valid(KEY, "task-".into(), Origin::Default);
    };
    let mut shown = property.value.to_string();
    match placeholders::resolve_leniently(&property, binder.environment) {
        // Boot does not pass a blank prefix on, so the executor keeps its own.
        Ok((resolved, _)) if resolved.text.trim().is_empty() => {
            shown = match has_virtual_threads {
                true => "SimpleAsyncTaskExecutor-".into(),
                false => "applicationTaskExecutor-".into(),
            };
        }
        Ok((resolved, left)) => {
            // Any text is a valid prefix, so Boot starts, with the placeholder in its threads' names.
            *unresolved = left;
            if !resolved.is_secret {
                shown = resolved.text;
            }
        }
        Err(cause) => {
            let problem = Problem::new(&property.origin, format!("{KEY}: {cause}"));
            binder.problems.push(problem);
        }
    }
    Setting::valid(KEY, without_next_line(shown, &property), property.origin)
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
