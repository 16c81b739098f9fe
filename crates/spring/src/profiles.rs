//! Which profiles are active, and which documents they admit.

use std::collections::HashSet;
use std::iter::Peekable;
use std::path::{Path, PathBuf};

use super::environment::Environment;
use super::findings::Finding;
use super::placeholders;
use super::source::Document;

const ON_PROFILE: &str = "spring.config.activate.on-profile";
const ON_PLATFORM: &str = "spring.config.activate.on-cloud-platform";
/// Boot refuses it since 3.0, but its meaning is plain.
const OLD_ON_PROFILE: &str = "spring.profiles";
/// Of two files with one stem, the later extension wins.
pub const EXTENSIONS: [&str; 3] = ["yaml", "yml", "properties"];
const DEEPEST: usize = 32;

pub fn is_conditional(document: &Document) -> bool {
    [ON_PROFILE, OLD_ON_PROFILE, ON_PLATFORM]
        .iter()
        .any(|key| !conditions(document, key).is_empty())
}

fn conditions<'a>(document: &'a Document, key: &str) -> Vec<&'a super::source::Property> {
    document
        .list(key)
        .into_iter()
        .filter(|condition| !["", "~"].contains(&condition.value.trim()))
        .collect()
}

#[derive(Default)]
pub struct Profiles {
    in_order: Vec<String>,
    active: HashSet<String>,
}

impl Profiles {
    pub fn active(chosen: &[String], environment: &mut Environment) -> Self {
        let mut pending = names(environment, "spring.profiles.include");
        pending.extend(if chosen.is_empty() {
            names(environment, "spring.profiles.active")
        } else {
            chosen.to_vec()
        });
        if pending.is_empty() {
            pending = Some(names(environment, "spring.profiles.default"))
                .filter(|names| !names.is_empty())
                .unwrap_or(vec!["default".into()]);
        }
        pending.reverse();
        let mut profiles = Self::default();
        while let Some(name) = pending.pop() {
            if profiles.active.insert(name.clone()) {
                pending.extend(
                    names(environment, &format!("spring.profiles.group.{name}"))
                        .into_iter()
                        .rev(),
                );
                profiles.in_order.push(name);
            }
        }
        profiles
    }

    /// `application-prod.yml` and the like, for `application.yml`, with the one that wins last.
    pub fn variants_of(&self, file: &Path) -> impl Iterator<Item = PathBuf> {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let plain = self
            .in_order
            .iter()
            .filter(|profile| !profile.contains(['/', '\\']));
        plain.flat_map(move |profile| {
            EXTENSIONS.map(|extension| file.with_file_name(format!("{stem}-{profile}.{extension}")))
        })
    }

    pub fn is_active(&self, name: &str) -> bool {
        self.active.contains(name)
    }

    pub fn admit(&self, document: &Document, environment: &mut Environment) -> bool {
        if let Some(platform) = conditions(document, ON_PLATFORM).first() {
            environment.notes.push(format!(
                "{}: this document is for a cloud platform, and was left out",
                platform.origin
            ));
            return false;
        }
        let old = conditions(document, OLD_ON_PROFILE);
        if let Some(old) = old.first() {
            environment.findings.push(Finding::invalid(
                old.origin.clone(),
                format!("Boot 3 refuses {OLD_ON_PROFILE}: write {ON_PROFILE}"),
            ));
        }
        let conditions = [conditions(document, ON_PROFILE), old].concat();
        let mut is_admitted = conditions.is_empty();
        for condition in &conditions {
            let text = placeholders::resolve(condition, environment)
                .map_or_else(|_| condition.value.to_string(), |resolved| resolved.text);
            match text
                .split(',')
                .filter(|part| !part.trim().is_empty())
                .map(|part| self.matches(part))
                .collect::<Option<Vec<_>>>()
            {
                Some(matches) => is_admitted |= matches.contains(&true),
                None => {
                    let message = "this profile expression is malformed: use names, !, & and |, with parentheses to mix & and |";
                    environment
                        .findings
                        .push(Finding::invalid(condition.origin.clone(), message));
                }
            }
        }
        if let Some(condition) = conditions.first().filter(|_| !is_admitted) {
            environment.notes.push(format!(
                "{}: this document's profile is not active, so it was left out",
                condition.origin
            ));
        }
        is_admitted
    }

    /// `None` if the expression is malformed.
    fn matches(&self, expression: &str) -> Option<bool> {
        let is_operator = |c| "()&|!".contains(c);
        let pieces = expression.split_inclusive(is_operator).flat_map(|piece| {
            let name = piece.trim_end_matches(is_operator);
            [name.trim(), &piece[name.len()..]]
        });
        let mut tokens = pieces.filter(|token| !token.is_empty()).peekable();
        self.chain(&mut tokens, 0)
            .filter(|_| tokens.next().is_none())
    }

    fn chain<'a>(
        &self,
        tokens: &mut Peekable<impl Iterator<Item = &'a str>>,
        depth: usize,
    ) -> Option<bool> {
        let mut value = self.operand(tokens, depth)?;
        let operator = if tokens.peek() == Some(&"&") {
            "&"
        } else {
            "|"
        };
        while tokens.next_if_eq(&operator).is_some() {
            let next = self.operand(tokens, depth)?;
            value = if operator == "&" {
                value && next
            } else {
                value || next
            };
        }
        Some(value)
    }

    fn operand<'a>(
        &self,
        tokens: &mut Peekable<impl Iterator<Item = &'a str>>,
        depth: usize,
    ) -> Option<bool> {
        match tokens.next().filter(|_| depth < DEEPEST)? {
            "!" => Some(!self.operand(tokens, depth + 1)?),
            "(" => self
                .chain(tokens, depth + 1)
                .filter(|_| tokens.next() == Some(")")),
            ")" | "&" | "|" => None,
            name => Some(self.is_active(name)),
        }
    }
}

fn names(environment: &mut Environment, key: &str) -> Vec<String> {
    let mut names = Vec::new();
    for property in environment.list(key) {
        match placeholders::resolve(&property, environment) {
            Ok(resolved) => names.extend(
                resolved
                    .text
                    .split(',')
                    .map(str::trim)
                    .filter(|name| !name.is_empty())
                    .map(String::from),
            ),
            Err(unresolved) => environment.notes.push(format!(
                "{}: {key} is left out, because {unresolved}; use --profile",
                property.origin
            )),
        }
    }
    names
}
