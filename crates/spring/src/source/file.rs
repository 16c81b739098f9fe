//! One Java or Kotlin file, which is parsed when somebody first asks what it declares.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::OnceLock;

use super::facts::Unit;
use super::tree::{ParseError, Parsed};
use crate::input;

/// A larger file is generated, or is data.
pub const MAX_FILE_MIB: u64 = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Java,
    Kotlin,
}

#[derive(Debug)]
pub struct SourceFile {
    /// Relative to the project's root, with `/`.
    pub path: String,
    /// Its position in [`super::Sources::files`].
    pub index: usize,
    pub language: Language,
    /// With `\n` at the end of a line.
    pub text: String,
    // Most files are never parsed, and the box keeps those small.
    parsed: OnceLock<Box<Result<Parsed, ParseError>>>,
}

impl SourceFile {
    pub fn new(path: String, index: usize, language: Language, text: String) -> Self {
        Self {
            path,
            index,
            language,
            text,
            parsed: OnceLock::new(),
        }
    }

    /// What it declares, or `None` if it does not parse.
    pub fn unit(&self) -> Option<&Unit> {
        let parsed = self.parsed.get_or_init(|| Box::new(self.parse()));
        Some(&parsed.as_ref().as_ref().ok()?.unit)
    }

    fn parse(&self) -> Result<Parsed, ParseError> {
        match self.language {
            Language::Java => super::java::parse(&self.text),
            Language::Kotlin => super::kotlin::parse(&self.text, &self.path),
        }
    }

    /// Why the file, or each of some parts of it, was left out. Empty until it is parsed.
    pub(super) fn problems(&self) -> Vec<String> {
        match self.parsed.get().map(Box::as_ref) {
            None => Vec::new(),
            Some(Err(error)) => vec![error.to_string()],
            Some(Ok(parsed)) => parsed
                .unread_bodies
                .iter()
                .map(|it| it.to_string())
                .collect(),
        }
    }

    /// Its package, found without parsing. Empty for the default package.
    pub fn package(&self) -> &str {
        if let Some(Ok(parsed)) = self.parsed.get().map(Box::as_ref) {
            return &parsed.unit.package;
        }
        let mut rest = self.text.as_str();
        let is_in_name = |letter: char| letter.is_alphanumeric() || "_$.`".contains(letter);
        // Comments and annotations may come first.
        loop {
            rest = rest.trim_start();
            let after = |start: usize, end: &str| Some(rest.get(start..)?.split_once(end)?.1);
            let (word, tail) = rest.split_at(rest.find(|it| !is_in_name(it)).unwrap_or(rest.len()));
            let next = match word {
                "package" => {
                    let name = tail.trim_start();
                    return name.split(|it| !is_in_name(it)).next().unwrap_or_default();
                }
                "import" => None,
                "" if rest.starts_with("//") => after(2, "\n"),
                "" if rest.starts_with("/*") => after(2, "*/"),
                "" if rest.starts_with('"') => after(1, "\""),
                "" => rest.chars().next().map(|first| &rest[first.len_utf8()..]),
                _ => Some(tail),
            };
            match next {
                Some(next) => rest = next,
                None => return "",
            }
        }
    }
}

/// The text of a regular file, or the reason to skip it.
pub(super) fn read_text(path: &Path) -> Result<String, String> {
    let limit = MAX_FILE_MIB << 20;
    let read = || -> io::Result<Option<Vec<u8>>> {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        if length > limit {
            return Ok(None);
        }
        let mut bytes = Vec::with_capacity(length as usize);
        file.take(length).read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    };
    match read() {
        Ok(Some(bytes)) => Ok(input::decode(bytes)),
        Ok(None) => Err(format!("it is larger than the limit of {MAX_FILE_MIB} MiB")),
        Err(error) => Err(format!("it cannot be read: {error}")),
    }
}
