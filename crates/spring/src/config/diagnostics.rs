//! What reading the configuration turns up, apart from its values.

use super::property::Origin;

/// Something that makes Boot fail.
#[derive(Debug)]
pub struct Problem {
    pub origin: Origin,
    pub message: String,
}

impl Problem {
    pub fn new(origin: &Origin, message: impl Into<String>) -> Self {
        Self {
            origin: origin.clone(),
            message: message.into(),
        }
    }
}

#[derive(Default)]
pub struct Diagnostics {
    /// Boot would stop at the first of these. We read on, so that one report shows them all.
    pub problems: Vec<Problem>,
    /// YAML keys that only look indented, because the spaces before them are not ASCII.
    pub misindented_keys: Vec<Origin>,
    /// What was not read, or was read in a way that may surprise.
    pub notes: Vec<String>,
}
