//! A POM with what it inherits from its parents, and with its properties filled in.

use std::collections::{BTreeMap, HashSet};

use super::pom::{Artifact, Pom};
use crate::modules::{MAX_NESTING, MAX_VALUE_BYTES};

pub struct Effective<'a> {
    /// The POM itself, then its parents as far as the repository has them.
    pub chain: Vec<&'a Pom>,
    /// The first parent that the repository does not have.
    pub external_parent: Option<&'a Artifact>,
    pub properties: BTreeMap<&'a str, &'a str>,
    pub dependencies: Vec<Artifact>,
    pub managed: Vec<Artifact>,
}

impl<'a> Effective<'a> {
    pub fn new(chain: Vec<&'a Pom>) -> Self {
        let properties = chain.iter().rev().flat_map(|pom| &pom.properties);
        let properties = properties
            .map(|(name, value)| (name.as_str(), value.as_str()))
            .collect();
        let external_parent = chain.last().and_then(|top| top.parent.as_ref());
        let mut effective = Self {
            chain,
            external_parent,
            properties,
            dependencies: Vec::new(),
            managed: Vec::new(),
        };
        effective.dependencies = effective.inherit(|pom| &pom.dependencies);
        effective.managed = effective.inherit(|pom| &pom.managed);
        effective
    }

    /// A child's entry comes first, and replaces its parent's entry for the same artifact.
    fn inherit(&self, list: fn(&Pom) -> &Vec<Artifact>) -> Vec<Artifact> {
        let mut seen = HashSet::new();
        let artifacts = self.chain.iter().flat_map(|pom| list(pom));
        artifacts
            .filter(|artifact| {
                !artifact.is_test_jar && seen.insert((&artifact.group, &artifact.name))
            })
            .map(|artifact| Artifact {
                group: self.expand(&artifact.group),
                name: self.expand(&artifact.name),
                version: self.expand(&artifact.version),
                scope: self.expand(&artifact.scope),
                is_optional: artifact.is_optional,
                is_test_jar: false,
                exclusions: (artifact.exclusions.iter())
                    .map(|(group, name)| (self.expand(group), self.expand(name)))
                    .collect(),
            })
            .collect()
    }

    /// Replaces each `${name}`. One that is unknown or refers to itself stays as it is.
    pub fn expand(&self, text: &str) -> String {
        let mut text = text.to_owned();
        let mut from = 0;
        for _ in 0..MAX_NESTING {
            let Some(start) = text[from..].find("${").map(|offset| from + offset) else {
                break;
            };
            let Some(end) = text[start..].find('}').map(|offset| start + offset) else {
                break;
            };
            from = match self.properties.get(&text[start + 2..end]) {
                Some(value) if text.len() + value.len() <= MAX_VALUE_BYTES => {
                    text.replace_range(start..=end, value);
                    start
                }
                _ => end,
            };
        }
        text
    }
}
