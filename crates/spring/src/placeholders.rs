//! `${name}` and `${name:default}`.

use super::convert;
use super::environment::Environment;
use super::source::Property;
use crate::input::quote;

const DEEPEST: usize = 32;
/// Bounds the bytes that are read for one value, however its placeholders multiply.
const MOST_WORK: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Unresolved {
    #[error("the placeholder ${{{0}}} has no value and no default")]
    Missing(String),
    #[error("{0} is a placeholder that only a Maven build fills in")]
    Maven(String),
    #[error("the placeholder ${{{0}}} refers to itself")]
    Circular(String),
    #[error("its placeholders expand past the limit of {DEEPEST} levels or 1 MiB")]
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
        under_way: Vec::new(),
        sources: Vec::new(),
        work: 0,
    };
    let text = resolver.expand(&convert::as_text(property), 0)?;
    Ok(Resolved {
        text,
        sources: resolver.sources,
    })
}

struct Resolver<'a> {
    environment: &'a Environment,
    under_way: Vec<String>,
    sources: Vec<String>,
    work: usize,
}

impl Resolver<'_> {
    fn expand(&mut self, mut rest: &str, depth: usize) -> Result<String, Unresolved> {
        self.work += rest.len() + 16;
        if depth > DEEPEST || self.work > MOST_WORK {
            return Err(Unresolved::TooLarge);
        }
        if let Some(token) = maven_token(rest)
            .filter(|_| self.under_way.is_empty() || rest.starts_with('@') && rest.ends_with('@'))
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
        // As written, since a name that is itself expanded would show another key's value.
        let shown = || quote(written).trim_matches('"').to_owned();
        let name = self.expand(written, depth)?;
        if self.under_way.contains(&name) {
            return Err(Unresolved::Circular(shown()));
        }
        let Some(property) = self.environment.get(&name) else {
            return self.expand(default.ok_or_else(|| Unresolved::Missing(shown()))?, depth);
        };
        self.sources.push(shown());
        self.under_way.push(name);
        let value = self.expand(&convert::as_text(&property), depth);
        self.under_way.pop();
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

fn maven_token(text: &str) -> Option<&str> {
    let start = text.find('@')?;
    let length = text[start + 1..].find('@')?;
    let is_name = (1..=60).contains(&length)
        && text[start + 1..][..length]
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    is_name.then(|| &text[start..start + length + 2])
}
