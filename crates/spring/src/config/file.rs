//! Reads one configuration file, and picks its parser.

use std::path::Path;

use anyhow::{Result, bail};

use super::diagnostics::Diagnostics;
use super::document::Document;
use super::{properties, yaml};
use crate::input::{self, Input};

const MAX_FILE_MIB: u64 = 8;
/// Of two files that differ only in their extension, the one that is later in this list wins.
pub const EXTENSIONS: [&str; 3] = ["yaml", "yml", "properties"];

pub fn read_file(path: &Path) -> Result<Input> {
    input::read(path, MAX_FILE_MIB)
}

pub fn parse(input: &Input, diagnostics: &mut Diagnostics) -> Result<Vec<Document>> {
    require_text(input)?;
    let extension = Path::new(&input.name)
        .extension()
        .map(|extension| extension.to_string_lossy().to_lowercase());
    match extension.as_deref() {
        Some("yml" | "yaml") => yaml::parse(input, diagnostics),
        Some("properties") => properties::parse(input),
        _ => bail!(
            "{}: the name must end in .yml, .yaml or .properties, which is how Boot tells the format",
            input.name
        ),
    }
}

/// UTF-16 with no byte-order mark, or a file that is not text at all, would parse as nonsense.
fn require_text(input: &Input) -> Result<()> {
    match input.text.find('\0') {
        Some(at) => bail!(
            "{}:{}: this is not UTF-8 text: it has a NUL byte",
            input.name,
            input.text[..=at].lines().count()
        ),
        None => Ok(()),
    }
}
