//! Environment variables as a source of properties.

use std::collections::{BTreeMap, HashSet};

use super::property::{Origin, Property, Syntax, is_below, relaxed_name};

pub struct Variables {
    values: BTreeMap<String, String>,
    /// Each variable's name, by the relaxed name that it has when `_` is read as a dot.
    names: BTreeMap<String, String>,
}

impl Variables {
    pub fn new(values: BTreeMap<String, String>) -> Self {
        let entry = |name: &String| (relaxed_name(&name.replace('_', ".")), name.clone());
        let names = values.keys().map(entry).collect();
        Self { values, names }
    }

    /// The value of the variable with just this name.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    /// For `a.core-size` Boot tries `A_CORESIZE`, the older `A_CORE_SIZE`, both in lower case, and
    /// then any other spelling.
    pub fn get(&self, key: &str) -> Option<Property> {
        let underscored = key.replace(['.', '['], "_").replace(']', "");
        let forms = [underscored.replace('-', ""), underscored.replace('-', "_")];
        let upper = forms.clone().map(|form| form.to_uppercase());
        let other = self.names.get(&relaxed_name(key)).cloned();
        let mut names = upper.into_iter().chain(forms).chain(other);
        names.find_map(|name| self.property(key, &name))
    }

    /// As Spring looks up a name without Boot's relaxed rules: as it is, or with underscores, in its
    /// own case and then in upper case.
    pub fn get_exact(&self, key: &str) -> Option<Property> {
        let forms = [key.to_owned(), key.to_uppercase()].map(|name| {
            [&[][..], &['.'], &['-'], &['.', '-']].map(|marks| name.replace(marks, "_"))
        });
        let mut names = forms.as_flattened().iter();
        names.find_map(|name| self.property(key, name))
    }

    /// The variables under `prefix`, each with its own name as its key.
    pub fn below(&self, prefix: &str) -> impl Iterator<Item = Property> {
        let forms = [prefix, &prefix.replace('-', ".")].map(relaxed_name);
        self.names
            .iter()
            .filter(move |(relaxed, _)| forms.iter().any(|prefix| is_below(relaxed, prefix)))
            .filter_map(|(_, name)| self.property(name, name))
    }

    /// The variables under `prefix` that set none of `known`.
    pub fn unknown(&self, prefix: &str, known: &[String]) -> impl Iterator<Item = Property> {
        let forms = |key: &String| [key, &key.replace('-', ".")].map(|form| relaxed_name(form));
        let known: HashSet<_> = known.iter().flat_map(forms).collect();
        self.below(prefix)
            .filter(move |found| !known.contains(&relaxed_name(&found.key.replace('_', "."))))
    }

    fn property(&self, key: &str, name: &str) -> Option<Property> {
        Some(Property {
            value: self.value(name)?.into(),
            key: key.into(),
            syntax: Syntax::Text,
            may_hold_another_value: false,
            origin: Origin::Variable(name.into()),
        })
    }
}
