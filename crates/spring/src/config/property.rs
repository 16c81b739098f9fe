//! One key with its value, and where it was written.

use std::fmt;
use std::rc::Rc;

/// Where a value came from.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// Nothing sets it, so it is Boot's default.
    Default,
    /// A line of a file.
    File {
        /// The file's name, as it was given.
        name: Rc<str>,
        /// Counted from 1.
        line: usize,
    },
    /// The environment variable of this name.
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

/// How a value was written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// It stands for exactly its text.
    Text,
    /// An unquoted YAML scalar, whose type YAML guesses.
    UnquotedYaml,
}

#[derive(Debug, Clone)]
pub struct Property {
    /// As it was written.
    pub key: String,
    pub value: Rc<str>,
    pub syntax: Syntax,
    /// It came through a YAML alias, or ran on into the next line. It may then contain another
    /// key's password, and must not be quoted in a message.
    pub may_hold_another_value: bool,
    pub origin: Origin,
}

impl Property {
    /// What this adds to a list, if its value resolves to `text`. Commas split a whole value, and
    /// do not split one item.
    pub(super) fn items_of(&self, text: &str) -> Vec<String> {
        match text.trim() {
            "" => Vec::new(),
            item if self.key.ends_with(']') => vec![item.into()],
            items => items.split(',').map(|item| item.trim().into()).collect(),
        }
    }
}

/// The form in which Boot compares keys. Between the dots only letters and digits count, in any
/// case, so `core-size`, `coreSize` and `core_size` are one name.
pub fn relaxed_name(key: &str) -> String {
    let kept = key
        .chars()
        .map(|c| if c == '[' { '.' } else { c })
        .filter(|c| c.is_alphanumeric() || *c == '.');
    kept.flat_map(char::to_lowercase)
        .collect::<String>()
        .replace("..", ".")
}

/// Whether `name` is nested under `parent`, as `a.b.c` is under `a`.
pub fn is_below(name: &str, parent: &str) -> bool {
    name.strip_prefix(parent)
        .is_some_and(|rest| rest.starts_with('.'))
}

/// What `get` has for `key`, or else for `key[0]`, `key[1]` and so on.
pub fn list_of(key: &str, get: impl Fn(&str) -> Option<Property>) -> Vec<Property> {
    let items = (0..).map_while(|index| get(&format!("{key}[{index}]")));
    get(key).map_or_else(|| items.collect(), |whole| vec![whole])
}

/// Whether a key's name suggests that its value must not be shown.
pub fn names_a_secret(key: &str) -> bool {
    const WORDS: [&str; 7] = ["pass", "pwd", "secret", "token", "key", "credential", "url"];
    let key = key.to_lowercase();
    WORDS.iter().any(|word| key.contains(word))
}
