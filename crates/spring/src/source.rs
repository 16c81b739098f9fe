//! What a file comes to once it is parsed: documents of flat keys.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Result, bail};

use super::findings::Finding;
use super::{properties, yaml};
use crate::input::Input;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Default,
    File { name: Rc<str>, line: usize },
    Variable(String),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::File { name, line } => write!(f, "{name}:{line}"),
            Self::Variable(name) => write!(f, "environment variable {}", name.escape_debug()),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Text,
    /// An unquoted YAML scalar, whose type YAML guesses.
    Plain,
}

#[derive(Debug, Clone)]
pub struct Property {
    /// As it was written.
    pub key: String,
    pub value: Rc<str>,
    pub form: Form,
    /// It may hold another key's value: it came through a YAML alias, or ran on into the next line.
    pub is_shared: bool,
    pub origin: Origin,
}

/// Boot's relaxed name: within an element, only letters and digits count, and not their case.
pub fn relax(key: &str) -> String {
    let kept = key
        .chars()
        .map(|c| if c == '[' { '.' } else { c })
        .filter(|c| c.is_alphanumeric() || *c == '.');
    kept.flat_map(char::to_lowercase)
        .collect::<String>()
        .replace("..", ".")
}

/// Properties by their relaxed name. Each name may have several spellings.
#[derive(Debug, Default, Clone)]
pub struct Document(HashMap<String, Vec<Property>>);

impl Document {
    pub fn insert(&mut self, property: Property) {
        self.0
            .entry(relax(&property.key))
            .or_default()
            .push(property);
    }

    /// Boot prefers the spelling that it asks for, and otherwise the first. Of repeats, the last counts.
    pub fn get(&self, key: &str) -> Option<&Property> {
        let spellings = self.0.get(&relax(key))?;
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

/// What Boot would fail on, though it does not stop us from reading on, goes to `findings`.
pub fn parse(input: &Input, findings: &mut Vec<Finding>) -> Result<Vec<Document>> {
    let extension = Path::new(&input.name)
        .extension()
        .map(|extension| extension.to_string_lossy().to_lowercase());
    match extension.as_deref() {
        Some("yml" | "yaml") => yaml::parse(input, findings),
        Some("properties") => properties::parse(input),
        _ => bail!(
            "{}: the name must end in .yml, .yaml or .properties, which is how Boot tells the format",
            input.name
        ),
    }
}

/// UTF-16 with no byte-order mark, or a file that is not text at all, would parse as nonsense.
pub fn require_text(input: &Input) -> Result<()> {
    match input.text.find('\0') {
        Some(at) => bail!(
            "{}:{}: this is not UTF-8 text: it has a NUL byte",
            input.name,
            input.text[..=at].lines().count()
        ),
        None => Ok(()),
    }
}
