//! Boot's property sources, in their order of precedence.

use std::collections::{BTreeMap, HashMap};

use super::document::Document;
use super::property::{Origin, Property, Syntax, is_below, relaxed_name};

/// The sources, from the one that wins to those that lose.
pub struct Environment {
    /// From the variable `SPRING_APPLICATION_JSON`.
    inline_json: Option<Document>,
    variables: BTreeMap<String, String>,
    /// The documents that apply. A later one overrides an earlier one.
    documents: Vec<Document>,
    /// For each relaxed name, the position of the last document that has it.
    index: HashMap<String, usize>,
}

impl Environment {
    pub(super) fn new(inline_json: Option<Document>, variables: BTreeMap<String, String>) -> Self {
        Self {
            inline_json,
            variables,
            documents: Vec::new(),
            index: HashMap::new(),
        }
    }

    /// Adds a document that overrides those before it.
    pub(super) fn add(&mut self, document: Document) {
        self.index.extend(
            document
                .iter()
                .map(|(name, _)| (name.to_owned(), self.documents.len())),
        );
        self.documents.push(document);
    }

    pub(super) fn clear_documents(&mut self) {
        self.documents.clear();
        self.index.clear();
    }

    /// A key's value, from the source that wins.
    pub fn get(&self, key: &str) -> Option<Property> {
        let in_files = || {
            self.documents[*self.index.get(&relaxed_name(key))?]
                .get(key)
                .cloned()
        };
        self.inline_json
            .as_ref()
            .and_then(|inline| inline.get(key).cloned())
            .or_else(|| self.variable(key))
            .or_else(in_files)
    }

    /// A key's value or items, from the one source that wins.
    pub fn list(&self, key: &str) -> Vec<Property> {
        let in_files = [relaxed_name(key), relaxed_name(&format!("{key}[0]"))]
            .iter()
            .filter_map(|name| self.index.get(name))
            .max()
            .copied();
        let items = |document: &Document| Vec::from_iter(document.list(key).into_iter().cloned());
        let inline = self
            .inline_json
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
                syntax: Syntax::Text,
                may_hold_another_value: false,
                origin: Origin::Variable(name),
            })
        })
    }

    /// The properties of the files, overridden ones included, each with its relaxed name.
    pub fn file_properties(&self) -> impl Iterator<Item = (&str, &Property)> {
        self.documents.iter().flat_map(Document::iter)
    }

    /// The properties at or under `prefix` that are none of `known`, sorted by origin.
    pub fn unknown_keys(&self, prefix: &str, known: &[String]) -> Vec<Property> {
        let relaxed_prefix = relaxed_name(prefix);
        let in_documents = self
            .file_properties()
            .chain(self.inline_json.iter().flat_map(Document::iter))
            .filter(|(name, _)| *name == relaxed_prefix || is_below(name, &relaxed_prefix))
            .filter(|(name, _)| known.iter().all(|key| relaxed_name(key) != *name))
            .map(|(_, property)| property.clone());
        let variable_prefix = format!("{}_", prefix.to_uppercase().replace('.', "_"));
        let in_variables = self
            .variables
            .keys()
            .filter(|name| name.starts_with(&variable_prefix))
            .filter(|name| known.iter().all(|key| !variable_names(key).contains(name)))
            .filter_map(|name| self.variable(name));
        let mut unknown = Vec::from_iter(in_documents.chain(in_variables));
        unknown.sort_by(|a, b| (&a.origin, &a.key).cmp(&(&b.origin, &b.key)));
        unknown
    }
}

/// The variables that can set a key, in the order that they are tried. For `a.core-size` they are
/// the key itself, `A_CORESIZE`, the older `A_CORE_SIZE`, `a_coresize` and `a_core_size`.
fn variable_names(key: &str) -> Vec<String> {
    let underscored = key.replace('.', "_");
    let forms = [underscored.replace('-', ""), underscored.replace('-', "_")];
    [key.to_owned()]
        .into_iter()
        .chain(forms.clone().map(|form| form.to_uppercase()))
        .chain(forms)
        .collect()
}
