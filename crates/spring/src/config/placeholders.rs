//! `${name}` and `${name:default}`.

use super::environment::Environment;
use super::property::Property;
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
}

pub struct Resolved {
    pub text: String,
    /// The placeholders whose values went into it.
    pub sources: Vec<String>,
}

pub fn resolve(property: &Property, environment: &Environment) -> Result<Resolved, Unresolved> {
    let mut resolver = Resolver {
        environment,
        expanding: Vec::new(),
        sources: Vec::new(),
        bytes_read: 0,
    };
    let text = resolver.expand(&yaml::normalized_value(property), 0)?;
    Ok(Resolved {
        text,
        sources: resolver.sources,
    })
}

struct Resolver<'a> {
    environment: &'a Environment,
    /// The keys whose values are being expanded, outermost first. Meeting one again is a cycle.
    expanding: Vec<String>,
    sources: Vec<String>,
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
        if let Some(token) = maven_token(rest)
            .filter(|_| self.expanding.is_empty() || rest.starts_with('@') && rest.ends_with('@'))
        {
            return Err(Unresolved::Maven(token.into()));
        }
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once("${") {
            let Some(end) = outside_braces(after, '}') else {
                break;
            };
            let (inside, is_escaped) = (&after[..end], before.ends_with('\\'));
            text += before.strip_suffix('\\').unwrap_or(before);
            text += &if is_escaped {
                format!("${{{inside}}}")
            } else {
                self.placeholder(inside, depth + 1)?
            };
            rest = &after[end + 1..];
        }
        Ok(text + rest)
    }

    fn placeholder(&mut self, inside: &str, depth: usize) -> Result<String, Unresolved> {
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
        let Some(property) = self.environment.get(&name) else {
            return self.expand(default.ok_or_else(|| Unresolved::Missing(shown()))?, depth);
        };
        self.sources.push(shown());
        self.expanding.push(name);
        let value = self.expand(&yaml::normalized_value(&property), depth);
        self.expanding.pop();
        value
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

/// The first `@name@`, which Maven's resource filtering would replace.
fn maven_token(text: &str) -> Option<&str> {
    let start = text.find('@')?;
    let length = text[start + 1..].find('@')?;
    let is_name = (1..=60).contains(&length)
        && text[start + 1..][..length]
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    is_name.then(|| &text[start..start + length + 2])
}
