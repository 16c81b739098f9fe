//! The values of a script's variables and properties, as far as they are plain text.

use std::collections::HashMap;

use super::script::Token::{self, Sign, Text, Word};
use super::script::{Statement, blocks, is_word};
use crate::modules::MAX_VALUE_BYTES;

/// Stands for a piece of a value that only running the script would tell.
pub const UNKNOWN: &str = "\u{fffd}";
/// Stands for the root directory of the build, at the start of a path.
pub const ROOT_DIR: &str = "\u{1}";

#[derive(Clone, Default)]
pub struct Variables(HashMap<String, String>);

impl Variables {
    pub fn set(&mut self, name: &str, value: String) {
        self.0.insert(unqualified(name).into(), value);
    }

    pub fn get(&self, name: &str) -> &str {
        match unqualified(name) {
            "rootDir" | "settingsDir" => ROOT_DIR,
            "projectDir" if name.starts_with("rootProject.") => ROOT_DIR,
            "projectDir" => ".",
            name => self.0.get(name).map_or(UNKNOWN, String::as_str),
        }
    }

    /// Records what `statement` assigns, if anything.
    pub fn assign(&mut self, script: &[Statement], statement: &Statement) {
        let (name, value) = match statement.tokens[..] {
            [
                Word("val" | "var"),
                Word(name),
                Word("by"),
                Word("extra"),
                ref value @ ..,
            ] if !value.is_empty() => (name, value),
            [Word(name), Sign('='), ref value @ ..]
            | [Word(_), Word(name), Sign('='), ref value @ ..]
            | [
                Word(_),
                Word(name),
                Sign(':'),
                Word(_),
                Sign('='),
                ref value @ ..,
            ]
            | [
                Word(_),
                Sign('['),
                Text(name),
                Sign(']'),
                Sign('='),
                ref value @ ..,
            ]
            | [
                Word("set" | "ext.set" | "extra.set"),
                Text(name),
                Sign(','),
                ref value @ ..,
            ] => (name, value),
            _ => return,
        };
        if let [Sign('['), entries @ .., Sign(']')] = value {
            for entry in entries.split(|token| *token == Sign(',')) {
                if let [Word(key) | Text(key), Sign(':'), value @ ..] = entry {
                    self.set(&format!("{name}.{key}"), self.value(value));
                }
            }
            return;
        }
        let value = self.value(value);
        let is_conditional =
            blocks(script, statement).any(|block| matches!(block.name(), "if" | "else"));
        let is_unsettled = is_conditional
            && self
                .0
                .get(unqualified(name))
                .is_some_and(|old| *old != value);
        self.set(name, if is_unsettled { UNKNOWN.into() } else { value });
    }

    /// The value of an expression: strings, variables and properties, joined by `+`.
    pub fn value(&self, tokens: &[Token]) -> String {
        let mut value = String::new();
        for term in tokens.split(|token| *token == Sign('+')) {
            let term = match term {
                [term @ .., Word("as"), Word(_)] | [term @ .., Word(".get" | ".toString")] => term,
                _ => term,
            };
            match *term {
                [Text(text)] => self.interpolate(text, &mut value),
                [Word(number)] if number.starts_with(|c: char| c.is_ascii_digit()) => {
                    value += number
                }
                [Word(name)] | [Word(_), Sign('['), Text(name), Sign(']')] => {
                    value += self.get(name)
                }
                [Word(getter), Text(name)]
                    if getter.ends_with("roperty") && !getter.starts_with("System") =>
                {
                    value += self.get(name)
                }
                _ => value += UNKNOWN,
            }
            if value.len() > MAX_VALUE_BYTES {
                return UNKNOWN.into();
            }
        }
        value
    }

    fn interpolate(&self, text: &str, value: &mut String) {
        let mut pieces = text.split('$');
        value.extend(pieces.next());
        for piece in pieces {
            let (expression, rest) = match piece.strip_prefix('{') {
                Some(inner) => inner.split_once('}').unwrap_or_default(),
                None => piece.split_at(piece.find(|c| !is_word(c)).unwrap_or(piece.len())),
            };
            // The expression holds no `$`, so this goes no deeper.
            match super::script::parse(expression).as_deref() {
                Ok([only]) => *value += &self.value(&only.tokens),
                _ => *value += UNKNOWN,
            }
            *value += rest;
            if value.len() > MAX_VALUE_BYTES {
                return;
            }
        }
    }
}

/// `x` for `rootProject.ext.x` and for `x.get()`.
fn unqualified(mut name: &str) -> &str {
    while let Some(("rootProject" | "project" | "gradle" | "settings" | "ext" | "extra", rest)) =
        name.split_once('.')
    {
        name = rest;
    }
    name.trim_end_matches(".toString")
        .trim_end_matches(".toInteger")
        .trim_end_matches(".toInt")
        .trim_end_matches(".get")
        .trim_end_matches(".asProvider")
}
