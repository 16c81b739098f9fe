//! The properties of one file, or of one part of it between `---` lines.

use std::collections::HashMap;

use super::property::{Property, relaxed_name};

/// Properties by their relaxed name. Each name may have several spellings.
#[derive(Debug, Default, Clone)]
pub struct Document(HashMap<String, Vec<Property>>);

impl Document {
    pub fn insert(&mut self, property: Property) {
        self.0
            .entry(relaxed_name(&property.key))
            .or_default()
            .push(property);
    }

    /// If a name is spelt in several ways, Boot takes the spelling in `key`, or else the first in the
    /// file. If that spelling is repeated, its last value counts.
    pub fn get(&self, key: &str) -> Option<&Property> {
        let spellings = self.0.get(&relaxed_name(key))?;
        let last_spelt = |key: &str| spellings.iter().rfind(|property| property.key == key);
        last_spelt(key).or_else(|| last_spelt(&spellings[0].key))
    }

    /// One property for each relaxed name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Property)> {
        self.0
            .iter()
            .map(|(name, spellings)| (name.as_str(), &spellings[spellings.len() - 1]))
    }

    /// A key's value, or its items if it is a list.
    pub fn list(&self, key: &str) -> Vec<&Property> {
        let items = (0..).map_while(|index| self.get(&format!("{key}[{index}]")));
        self.get(key).into_iter().chain(items).collect()
    }
}
