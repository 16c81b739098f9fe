//! `${name}` and `${name:default}`.

use super::environment::Environment;
use super::property::{Origin, Property, names_a_secret};
use super::yaml;
use crate::input::quote;

const MAX_DEPTH: usize = 32;
/// Bounds the bytes that are read for one value, however its placeholders multiply.
const MAX_BYTES_READ: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Unresolved {
    #[error("the placeholder ${{{0}}} has no value and no default")]
    Missing(String),
    #[error("{0} is a placeholder that only a Maven build fills in")]
    Maven(String),
    #[error("the placeholder ${{{0}}} refers to itself")]
    Circular(String),
    #[error("its placeholders expand past the limit of {MAX_DEPTH} levels or 1 MiB")]
    TooLarge,
    #[error("the value of ${{{0}}} depends on which placeholder configurer resolves it")]
    Ambiguous(String),
}

#[derive(Debug, Default)]
pub struct Resolved {
    pub text: String,
    /// The placeholders whose values went into it.
    pub sources: Vec<String>,
    /// Where the first of those is set.
    pub origin: Option<Origin>,
    /// One of them names a secret, so the text must not be shown.
    pub is_secret: bool,
}

pub fn resolve(property: &Property, environment: &Environment) -> Result<Resolved, Unresolved> {
    completely(resolve_leniently(property, environment))
}

/// As Boot's binder does, leaves a placeholder that has no value in the text. The first such one
/// is returned too.
pub fn resolve_leniently(
    property: &Property,
    environment: &Environment,
) -> Result<(Resolved, Option<Unresolved>), Unresolved> {
    let text = yaml::normalized_value(property);
    let (resolved, left) = expand_all(&text, environment)?;
    let token = text
        .match_indices('@')
        .find_map(|(at, _)| maven_token(&text[at..]));
    Ok((
        resolved,
        token.map(|token| Unresolved::Maven(token.into())).or(left),
    ))
}

/// For text that is in no configuration file, and that no build has filtered.
pub(super) fn resolve_text(text: &str, environment: &Environment) -> Result<Resolved, Unresolved> {
    completely(expand_all(text, environment))
}

fn completely(
    outcome: Result<(Resolved, Option<Unresolved>), Unresolved>,
) -> Result<Resolved, Unresolved> {
    let (resolved, left) = outcome?;
    left.map_or(Ok(resolved), Err)
}

fn expand_all(
    text: &str,
    environment: &Environment,
) -> Result<(Resolved, Option<Unresolved>), Unresolved> {
    let mut resolver = Resolver {
        environment,
        expanding: Vec::new(),
        resolved: Resolved::default(),
        left: None,
        bytes_read: 0,
    };
    resolver.resolved.text = resolver.expand(text, 0)?;
    Ok((resolver.resolved, resolver.left))
}

struct Resolver<'a> {
    environment: &'a Environment,
    /// The keys whose values are being expanded, outermost first. Meeting one again is a cycle.
    expanding: Vec<String>,
    resolved: Resolved,
    /// The first placeholder that was left in the text.
    left: Option<Unresolved>,
    bytes_read: usize,
}

impl Resolver<'_> {
    fn expand(&mut self, mut rest: &str, depth: usize) -> Result<String, Unresolved> {
        // Even an empty value costs something, so that many of them reach the limit too.
        self.bytes_read += rest.len() + 16;
        if depth > MAX_DEPTH || self.bytes_read > MAX_BYTES_READ {
            return Err(Unresolved::TooLarge);
        }
        // A value that a placeholder brings in counts as Maven's only if it starts and ends with `@`.
        // Otherwise part of a password could be quoted as a token.
        if !self.expanding.is_empty()
            && let Some(token) = maven_token(rest).filter(|_| rest.ends_with('@'))
        {
            self.left.get_or_insert(Unresolved::Maven(token.into()));
        }
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once("${") {
            let Some(end) = outside_braces(after, '}') else {
                break;
            };
            let (inside, is_escaped) = (&after[..end], before.ends_with('\\'));
            text += before.strip_suffix('\\').unwrap_or(before);
            let value = match is_escaped {
                true => None,
                false => self.placeholder(inside, depth + 1)?,
            };
            text += &value.unwrap_or_else(|| format!("${{{inside}}}"));
            rest = &after[end + 1..];
        }
        Ok(text + rest)
    }

    /// The placeholder's value or default, if it has either.
    fn placeholder(&mut self, inside: &str, depth: usize) -> Result<Option<String>, Unresolved> {
        let (written, default) = outside_braces(inside, ':').map_or((inside, None), |colon| {
            (&inside[..colon], Some(&inside[colon + 1..]))
        });
        // Messages show the name as it was written. In `${${a}}` the expanded name is the value
        // of `a`, which may be a password.
        let shown = || quote(written).trim_matches('"').to_owned();
        let name = self.expand(written, depth)?;
        if self.expanding.contains(&name) {
            return Err(Unresolved::Circular(shown()));
        }
        let found = self
            .environment
            .get_through_configurers(&name, default.is_some());
        let Some(property) = found.ok_or_else(|| Unresolved::Ambiguous(shown()))? else {
            if default.is_none() {
                self.left.get_or_insert(Unresolved::Missing(shown()));
            }
            return default.map(|text| self.expand(text, depth)).transpose();
        };
        self.resolved.sources.push(shown());
        self.resolved
            .origin
            .get_or_insert_with(|| property.origin.clone());
        self.resolved.is_secret |= names_a_secret(&name);
        self.expanding.push(name);
        let value = self.expand(&yaml::normalized_value(&property), depth);
        self.expanding.pop();
        value.map(Some)
    }
}

/// The position of the first `wanted` that is not inside a pair of braces.
fn outside_braces(text: &str, wanted: char) -> Option<usize> {
    let mut depth = 0;
    text.find(|c| {
        let is_found = c == wanted && depth == 0;
        depth += i32::from(c == '{') - i32::from(c == '}');
        is_found
    })
}

/// The `@name@` that `text` starts with, which a build's resource filtering would replace.
pub fn maven_token(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('@')?;
    let length = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c))?;
    let is_token = (1..=60).contains(&length) && rest[length..].starts_with('@');
    is_token.then(|| &text[..length + 2])
}
