//! Boot's property sources, in their order of precedence.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::doubts;
use super::findings::Finding;
use super::profiles::{self, Profiles};
use super::source::{self, Document, Form, Origin, Property, relax};
use crate::input::{self, Input};

const LIMIT_MIB: u64 = 8;
const INLINE_JSON: &str = "SPRING_APPLICATION_JSON";

#[derive(Default)]
pub struct Environment {
    variables: BTreeMap<String, String>,
    /// The documents that apply. A later one overrides an earlier one.
    documents: Vec<Document>,
    /// For each relaxed name, the last document that has it.
    index: HashMap<String, usize>,
    /// It outranks the variables.
    inline: Option<Document>,
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
}

impl Environment {
    pub fn load(
        files: &[PathBuf],
        profiles: &[String],
        variables: BTreeMap<String, String>,
    ) -> Result<Self> {
        let inputs = files
            .iter()
            .map(|file| input::read(file, LIMIT_MIB))
            .collect::<Result<Vec<_>>>()?;
        Self::of(&inputs, profiles, variables)
    }

    pub fn of(
        inputs: &[Input],
        chosen: &[String],
        variables: BTreeMap<String, String>,
    ) -> Result<Self> {
        let mut environment = Self {
            variables,
            ..Self::default()
        };
        if let Some(text) = environment.variables.get(INLINE_JSON) {
            let json = Input {
                name: INLINE_JSON.into(),
                text: text.clone(),
            };
            environment.inline = super::yaml::parse(&json, &mut environment.findings)?.pop();
        }
        let files = inputs
            .iter()
            .map(|input| environment.parse(input))
            .collect::<Result<Vec<_>>>()?;

        // Only documents with no condition can say which profiles are active.
        let unconditional = files
            .iter()
            .flatten()
            .filter(|document| !profiles::is_conditional(document));
        unconditional.for_each(|document| environment.add(document.clone()));
        let profiles = Profiles::active(chosen, &mut environment);
        (environment.documents, environment.index) = Default::default();

        environment
            .notes
            .extend(doubts::about_files(inputs, &profiles));
        environment
            .notes
            .extend(doubts::about_profiles(chosen, inputs, &profiles));

        for (position, (input, mut documents)) in inputs.iter().zip(files).enumerate() {
            let path = Path::new(&input.name);
            let namesake = |other: &Input| {
                Path::new(&other.name).with_extension("") == path.with_extension("")
            };
            let is_new = |variant: &PathBuf| {
                variant.is_file() && inputs.iter().all(|given| Path::new(&given.name) != variant)
            };
            if !inputs[position + 1..].iter().any(namesake) {
                for variant in profiles.variants_of(path).filter(is_new) {
                    environment
                        .notes
                        .push(format!("also read {}, for its profile", variant.display()));
                    documents.extend(environment.parse(&input::read(&variant, LIMIT_MIB)?)?);
                }
            }
            for document in documents {
                if profiles.admit(&document, &mut environment) {
                    environment.add(document);
                }
            }
        }
        if let Some(import) = environment.list("spring.config.import").first() {
            environment.notes.push(format!(
                "{}: spring.config.import is not followed; name those files too",
                import.origin
            ));
        }
        Ok(environment)
    }

    fn parse(&mut self, input: &Input) -> Result<Vec<Document>> {
        source::require_text(input)?;
        source::parse(input, &mut self.findings)
    }

    fn add(&mut self, document: Document) {
        self.index.extend(
            document
                .iter()
                .map(|(name, _)| (name.to_owned(), self.documents.len())),
        );
        self.documents.push(document);
    }

    pub fn get(&self, key: &str) -> Option<Property> {
        let in_files = || {
            self.documents[*self.index.get(&relax(key))?]
                .get(key)
                .cloned()
        };
        self.inline
            .as_ref()
            .and_then(|inline| inline.get(key).cloned())
            .or_else(|| self.variable(key))
            .or_else(in_files)
    }

    /// A key's value or items, from the one source that wins.
    pub fn list(&self, key: &str) -> Vec<Property> {
        let in_files = [relax(key), relax(&format!("{key}[0]"))]
            .iter()
            .filter_map(|name| self.index.get(name))
            .max()
            .copied();
        let items = |document: &Document| Vec::from_iter(document.list(key).into_iter().cloned());
        let inline = self
            .inline
            .as_ref()
            .map(items)
            .filter(|items| !items.is_empty());
        let outside = inline.or_else(|| Some(vec![self.variable(key)?]));
        outside
            .or_else(|| Some(items(&self.documents[in_files?])))
            .unwrap_or_default()
    }

    fn variable(&self, key: &str) -> Option<Property> {
        variable_names(key).into_iter().find_map(|name| {
            let value = self.variables.get(&name)?.as_str().into();
            Some(Property {
                key: key.into(),
                value,
                form: Form::Text,
                is_shared: false,
                origin: Origin::Variable(name),
            })
        })
    }

    /// Keys outside `prefix` that are a slip of the finger away from one of `known`, each with that one.
    pub fn near_misses<'a>(
        &'a self,
        prefix: &str,
        known: &'a [String],
    ) -> Vec<(&'a Property, &'a str)> {
        let (prefix, relaxed) = (
            relax(prefix),
            Vec::from_iter(known.iter().map(|key| relax(key))),
        );
        let outside = self
            .documents
            .iter()
            .flat_map(Document::iter)
            .filter(|(name, _)| !name.starts_with(&prefix));
        let miss = |(name, property): (&str, _)| {
            let is_near = |key: &String| {
                name.rsplit('.').next() == key.rsplit('.').next()
                    && name.len() < 2 * key.len()
                    && (1..=5).contains(&strsim::levenshtein(name, key))
            };
            Some((property, known[relaxed.iter().position(is_near)?].as_str()))
        };
        let mut misses: Vec<(&Property, _)> = outside.filter_map(miss).collect();
        misses.sort_by_key(|(property, key)| (&property.origin, *key));
        misses
    }

    /// The keys under `prefix` that are none of `known`, as they were written, in the order of their places.
    pub fn strangers(&self, prefix: &str, known: &[String]) -> Vec<Property> {
        let (relaxed, variable_prefix) = (
            relax(prefix),
            format!("{}_", prefix.to_uppercase().replace('.', "_")),
        );
        let is_under = |name: &str| {
            name.strip_prefix(&relaxed)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let written = self
            .documents
            .iter()
            .chain(&self.inline)
            .flat_map(Document::iter);
        let written = written
            .filter(|(name, _)| is_under(name) && known.iter().all(|key| relax(key) != *name));
        let variables = self
            .variables
            .keys()
            .filter(|name| name.starts_with(&variable_prefix));
        let variables =
            variables.filter(|name| known.iter().all(|key| !variable_names(key).contains(name)));
        let mut strangers: Vec<_> = written
            .map(|(_, property)| property.clone())
            .chain(variables.filter_map(|name| self.variable(name)))
            .collect();
        strangers.sort_by(|a, b| (&a.origin, &a.key).cmp(&(&b.origin, &b.key)));
        strangers
    }
}

/// `A_B_CORESIZE`, the older `A_B_CORE_SIZE`, and the same in the key's own case.
fn variable_names(key: &str) -> Vec<String> {
    let underscored = key.replace('.', "_");
    let forms = [underscored.replace('-', ""), underscored.replace('-', "_")];
    [key.to_owned()]
        .into_iter()
        .chain(forms.clone().map(|form| form.to_uppercase()))
        .chain(forms)
        .collect()
}
