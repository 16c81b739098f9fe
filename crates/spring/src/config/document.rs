//! The properties of one file, or of one part of it between `---` lines, and stacks of those.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::property::{Property, list_of, relaxed_name};

/// Properties by their relaxed name. Each name may have several spellings.
#[derive(Debug, Default)]
pub struct Document(HashMap<String, Vec<Property>>);

impl Document {
    pub fn insert(&mut self, property: Property) {
        self.0
            .entry(relaxed_name(&property.key))
            .or_default()
            .push(property);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// If a name is spelt in several ways, Boot takes the spelling in `key`, or else the first in the
    /// file.
    pub fn get(&self, key: &str) -> Option<&Property> {
        let first = &self.0.get(&relaxed_name(key))?[0];
        self.get_exact(key).or_else(|| self.get_exact(&first.key))
    }

    /// The property that is spelt just so. If it is repeated, its last value counts.
    pub fn get_exact(&self, key: &str) -> Option<&Property> {
        let spellings = self.0.get(&relaxed_name(key))?;
        spellings.iter().rfind(|property| property.key == key)
    }

    /// One property for each relaxed name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Property)> {
        self.0
            .iter()
            .map(|(name, spellings)| (name.as_str(), &spellings[spellings.len() - 1]))
    }

    /// A key's value, or its items if it is a list.
    pub fn list(&self, key: &str) -> Vec<Property> {
        list_of(key, |key| self.get(key).cloned())
    }
}

/// Documents, of which a later one overrides an earlier one.
#[derive(Default, Clone)]
pub struct Stack {
    documents: Vec<Rc<Document>>,
    /// For each relaxed name, the positions of the documents that have it.
    index: BTreeMap<String, Vec<usize>>,
}

impl Stack {
    pub fn push(&mut self, document: Rc<Document>) {
        for (name, _) in document.iter() {
            let positions = self.index.entry(name.to_owned()).or_default();
            positions.push(self.documents.len());
        }
        self.documents.push(document);
    }

    pub fn documents(&self) -> &[Rc<Document>] {
        &self.documents
    }

    pub fn get(&self, key: &str) -> Option<&Property> {
        self.documents[*self.positions(key).last()?].get(key)
    }

    pub fn get_exact(&self, key: &str) -> Option<&Property> {
        let mut positions = self.positions(key).iter().rev();
        positions.find_map(|position| self.documents[*position].get_exact(key))
    }

    /// A key's value or items, from the one document that wins.
    pub fn list(&self, key: &str) -> Vec<Property> {
        let as_list = self.positions(&format!("{key}[0]")).last();
        let position = self.positions(key).last().max(as_list);
        position.map_or_else(Vec::new, |position| self.documents[*position].list(key))
    }

    /// The property that wins for each name under `prefix`.
    pub fn below(&self, prefix: &str) -> impl Iterator<Item = &Property> {
        // `/` is the character after `.`.
        let prefix = relaxed_name(prefix);
        let names = self.index.range(format!("{prefix}.")..format!("{prefix}/"));
        names.filter_map(|(name, _)| self.get(name))
    }

    fn positions(&self, key: &str) -> &[usize] {
        self.index
            .get(&relaxed_name(key))
            .map_or(&[], Vec::as_slice)
    }
}

impl FromIterator<Rc<Document>> for Stack {
    fn from_iter<I: IntoIterator<Item = Rc<Document>>>(documents: I) -> Self {
        let mut stack = Self::default();
        documents.into_iter().for_each(|next| stack.push(next));
        stack
    }
}
