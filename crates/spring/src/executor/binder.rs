//! Binds one key at a time: looks it up, resolves its placeholders and converts its text.

use super::settings::Setting;
use crate::config::placeholders::{self, Resolved};
use crate::config::{Environment, Origin, Problem, Property, Syntax, is_below, relaxed_name};
use crate::input::quote;

pub const PREFIX: &str = "spring.task.execution";
/// The one key that is not under [`PREFIX`].
pub const VIRTUAL_THREADS: &str = "spring.threads.virtual.enabled";
/// A longer value is no mistyped number or duration, and may be a secret.
const MAX_QUOTED_BYTES: usize = 24;

pub struct Binder<'a> {
    pub environment: &'a Environment,
    pub problems: Vec<Problem>,
    /// The full name of each key that has been looked up.
    pub known_keys: Vec<String>,
}

impl<'a> Binder<'a> {
    pub fn new(environment: &'a Environment) -> Self {
        Self {
            environment,
            problems: Vec::new(),
            known_keys: Vec::new(),
        }
    }

    pub fn look_up(&mut self, key: &str) -> Option<Property> {
        let full_key = match key {
            VIRTUAL_THREADS => key.into(),
            _ => format!("{PREFIX}.{key}"),
        };
        self.environment.get(self.known_keys.push_mut(full_key))
    }

    /// If `convert` refuses the value, records a problem that tells the user to write `expected`.
    pub fn bind<T>(
        &mut self,
        key: &'static str,
        default: T,
        expected: &str,
        convert: impl Fn(&str, Syntax) -> Option<T>,
    ) -> Setting<T> {
        let Some(property) = self.look_up(key) else {
            return Setting::valid(key, default, Origin::Default);
        };
        // YAML reads a value with a placeholder as a string, whatever it later expands to.
        let syntax = if property.value.contains("${") {
            Syntax::Text
        } else {
            property.syntax
        };
        let (guess, cause) = match placeholders::resolve(&property, self.environment) {
            Err(unresolved) => (
                default,
                format!("{unresolved}: set it, or give it a default"),
            ),
            Ok(resolved) => {
                if let Some(value) = convert(&resolved.text, syntax) {
                    return Setting::valid(key, value, property.origin);
                }
                match convert(resolved.text.trim(), syntax) {
                    Some(value) => (
                        value,
                        "Boot does not trim the white space around this value: remove it".into(),
                    ),
                    None => {
                        let value = describe(&property, &resolved);
                        (
                            default,
                            format!("Boot cannot bind {value}: write {expected}"),
                        )
                    }
                }
            }
        };
        self.problems
            .push(Problem::new(&property.origin, format!("{key}: {cause}")));
        Setting {
            key,
            value: guess,
            origin: property.origin,
            is_invalid: true,
        }
    }

    /// Goes through the keys under [`PREFIX`] that were never looked up, and returns those that Boot
    /// ignores. A value given to a group of keys, such as `pool`, is a problem instead, even an
    /// empty one, unless some key of that group is set.
    pub fn check_other_keys(&mut self) -> Vec<Property> {
        let known = Vec::from_iter(self.known_keys.iter().map(|key| (relaxed_name(key), key)));
        let mut ignored = Vec::new();
        for property in self.environment.unknown_keys(PREFIX, &self.known_keys) {
            let name = match property.origin {
                Origin::Variable(_) => relaxed_name(&property.key.replace('_', ".")),
                _ => relaxed_name(&property.key),
            };
            let members = known.iter().filter(|(known, _)| is_below(known, &name));
            let members = Vec::from_iter(members.map(|(_, key)| self.environment.get(key)));
            let is_empty = ["", "~", "null"].contains(&&*property.value);
            if !members.is_empty() && name != PREFIX && members.iter().all(Option::is_none) {
                let key = quote(&property.key);
                let message = match is_empty {
                    true => format!(
                        "Boot refuses {key} with nothing under it: remove it, or give it a key"
                    ),
                    false => format!(
                        "{key} takes keys, not a value: is the space after a colon missing?"
                    ),
                };
                self.problems.push(Problem::new(&property.origin, message));
            } else if members.is_empty() || !is_empty {
                ignored.push(property);
            }
        }
        ignored
    }
}

/// Names an invalid value for a message. It is not quoted if any of it may have come from another
/// key, since that key may be a password.
fn describe(property: &Property, resolved: &Resolved) -> String {
    match resolved.sources.first() {
        Some(source) => format!("the value of ${{{source}}}"),
        None if resolved.text.is_empty() => "an empty value".into(),
        None if resolved.text.contains("{{") => "a Helm or Jinja template's value".into(),
        None if property.may_hold_another_value
            || resolved.text.len() > MAX_QUOTED_BYTES
            || resolved.text.contains(['=', ':', '\n']) =>
        {
            "this value".into()
        }
        None => quote(&resolved.text),
    }
}
