//! What reading the configuration turns up, apart from its values.

use super::property::Origin;

/// Something that is wrong at one place.
#[derive(Debug, Clone)]
pub struct Problem {
    pub origin: Origin,
    pub message: String,
    /// The major and minor version of the first Boot that minds it.
    pub since: (u32, u32),
}

impl Problem {
    pub fn new(origin: &Origin, message: impl Into<String>) -> Self {
        Self {
            origin: origin.clone(),
            message: message.into(),
            since: (0, 0),
        }
    }

    pub(super) fn since(self, major: u32, minor: u32) -> Self {
        Self {
            since: (major, minor),
            ..self
        }
    }
}

#[derive(Default)]
pub struct Diagnostics {
    /// Boot would stop at the first of these. We read on, so that one report shows them all.
    pub problems: Vec<Problem>,
    /// Imports that are not optional, and were not found. They stop Boot, unless a library or the
    /// machine that it runs on has the file.
    pub missing_imports: Vec<Problem>,
    /// Text that Boot reads without complaint, and takes no settings from, such as a ConfigMap.
    pub not_settings: Vec<Problem>,
    /// YAML values that a template engine has yet to fill in.
    pub templates: Vec<Origin>,
    /// YAML keys that only look indented, because the spaces before them are not ASCII.
    pub misindented_keys: Vec<Origin>,
    /// Why each document that does not apply was left out. In a whole project that is no surprise.
    pub inactive_documents: Vec<String>,
    /// What was not read, or was read in a way that may surprise.
    pub notes: Vec<String>,
}

impl Diagnostics {
    /// Forgets the problems that only a later Boot has.
    pub fn keep_problems_of_boot(&mut self, major: u32, minor: u32) {
        self.problems
            .retain(|problem| problem.since <= (major, minor));
    }
}
