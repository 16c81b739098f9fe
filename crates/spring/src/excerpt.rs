//! What the lines around a finding say: the line to quote, and the comments that silence it.
//!
//! A line is quoted only from a masked copy of its file, which has no comments and none of the text
//! of its literals. So no secret shows, whatever it is called. Configuration is never quoted,
//! because one line of it can hold several keys.

mod code;
mod configuration;
mod masked;
mod xml;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::config::Origin;
use crate::findings::Finding;
use crate::input;
use crate::source::Language;
use masked::{Masked, MaskedLines};

/// No reader takes a larger file, so no finding is in one.
const MAX_FILE_MIB: u64 = 8;
/// How many characters of a line are quoted.
const MAX_QUOTED: usize = 120;

/// Reads the files that findings are in, each once.
pub struct Excerpts {
    root: PathBuf,
    /// `None` for a file that cannot be read.
    files: HashMap<Rc<str>, Option<MaskedLines>>,
}

impl Excerpts {
    /// For origins whose file names are relative to `root`.
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.into(),
            files: HashMap::new(),
        }
    }

    /// The line of Java, Kotlin or XML at `origin`, trimmed and masked. It may still hold control
    /// characters.
    pub fn quote(&mut self, origin: &Origin) -> Option<String> {
        let (file, line) = self.open(origin)?;
        let text = file.line(line);
        match text.char_indices().nth(MAX_QUOTED) {
            Some((cut, _)) => Some(format!("{}…", &text[..cut])),
            None => (!text.is_empty()).then(|| text.into()),
        }
    }

    /// Whether a `chapter31-allow: ID` comment names the finding: on its line, on the one above, or
    /// among or just above the annotations that lead up to it.
    pub fn is_silenced(&mut self, finding: &Finding) -> bool {
        self.open(&finding.origin)
            .is_some_and(|(file, line)| file.allows(finding.rule.id, line))
    }

    fn open(&mut self, origin: &Origin) -> Option<(&MaskedLines, usize)> {
        let Origin::File { name, line } = origin else {
            return None;
        };
        let file = self.files.entry(Rc::clone(name));
        let file = file.or_insert_with(|| read(&self.root.join(&**name)));
        Some((file.as_ref()?, *line))
    }
}

fn read(path: &Path) -> Option<MaskedLines> {
    // A named pipe has been read to its end, and opening it again would block.
    if !path.is_file() {
        return None;
    }
    let text = input::read(path, MAX_FILE_MIB).ok()?.text;
    let mut masked = Masked::default();
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("java") => code::mask(&text, Language::Java, &mut masked),
        Some("kt") => code::mask(&text, Language::Kotlin, &mut masked),
        Some("xml") => xml::mask(&text, &mut masked),
        Some("properties") => configuration::mask_properties(&text, &mut masked),
        _ => configuration::mask_yaml(&text, &mut masked),
    }
    Some(masked.finish())
}
