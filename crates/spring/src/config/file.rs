//! Reads one configuration file, and picks its parser.

use std::path::Path;

use anyhow::{Context, Result, bail};
use encoding_rs::{Encoding, UTF_8};

use super::diagnostics::{Diagnostics, Problem};
use super::document::Document;
use super::property::Origin;
use super::{properties, yaml};
use crate::input::{self, Input};

pub const MAX_FILE_MIB: u64 = 8;
/// Of two files that differ only in their extension, the one that is later in this list wins.
pub const EXTENSIONS: [(&str, Format); 3] = [
    ("yaml", Format::Yaml),
    ("yml", Format::Yaml),
    ("properties", Format::Properties),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Yaml,
    Properties,
}

impl Format {
    pub fn of_extension(extension: &str) -> Option<Self> {
        let mut known = EXTENSIONS.into_iter();
        Some(
            known
                .find(|(known, _)| known.eq_ignore_ascii_case(extension))?
                .1,
        )
    }

    pub fn of_file(path: &Path) -> Option<Self> {
        Self::of_extension(path.extension()?.to_str()?)
    }

    fn required(path: &Path) -> Result<Self> {
        Self::of_file(path).with_context(|| {
            format!(
                "{}: the name must end in .yml, .yaml or .properties, which is how Boot tells the format",
                path.display()
            )
        })
    }
}

/// A configuration file in memory.
pub struct ConfigFile {
    pub(super) input: Input,
    format: Format,
    /// It is YAML, and has bytes that are not text.
    is_malformed: bool,
}

impl ConfigFile {
    /// Reads a file that the user has named.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let bytes = input::read_bytes(path, &name, MAX_FILE_MIB)?;
        Ok(Self::decode(name, &bytes, Format::required(path)?))
    }

    pub fn of_input(input: &Input) -> Result<Self> {
        let format = Format::required(Path::new(&input.name))?;
        Ok(Self::of_text(input.name.clone(), &input.text, format))
    }

    pub(super) fn of_text(name: String, text: &str, format: Format) -> Self {
        Self {
            input: Input {
                name,
                text: input::with_plain_line_ends(text.into()),
            },
            format,
            is_malformed: false,
        }
    }

    /// Boot reads YAML as UTF-8 and `.properties` as ISO-8859-1. A byte-order mark may say UTF-16.
    pub(super) fn decode(name: String, bytes: &[u8], format: Format) -> Self {
        let (encoding, mark_length) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
        let bytes = &bytes[mark_length..];
        let (text, is_malformed) = match format {
            Format::Properties if encoding == UTF_8 => {
                (encoding_rs::mem::decode_latin1(bytes), false)
            }
            _ => encoding.decode_without_bom_handling(bytes),
        };
        Self {
            is_malformed: is_malformed && format == Format::Yaml,
            ..Self::of_text(name, &text, format)
        }
    }

    pub(super) fn parse(&self, diagnostics: &mut Diagnostics) -> Result<Vec<Document>> {
        // UTF-16 with no byte-order mark, or a file that is not text at all, would parse as nonsense.
        if let Some(origin) = self.place_of('\0') {
            bail!("{origin}: this is not UTF-8 text: it has a NUL byte");
        }
        if self.is_malformed
            && let Some(origin) = self.place_of(char::REPLACEMENT_CHARACTER)
        {
            let message = "this line is not UTF-8, which stops Boot even in a comment: save the file as UTF-8";
            diagnostics.problems.push(Problem::new(&origin, message));
        }
        match self.format {
            Format::Yaml => yaml::parse(&self.input, diagnostics),
            Format::Properties => Ok(properties::parse(&self.input, diagnostics)),
        }
    }

    fn place_of(&self, wanted: char) -> Option<Origin> {
        let Input { name, text } = &self.input;
        Some(Origin::File {
            name: name.as_str().into(),
            line: 1 + text.lines().position(|line| line.contains(wanted))?,
        })
    }
}
