//! Reads what locations name: each thing once, and within limits on the whole.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::class_path::{ClassPath, Scope};
use super::diagnostics::Diagnostics;
use super::document::Document;
use super::file::{ConfigFile, MAX_FILE_MIB};
use super::location::Source;
use super::placeholders::maven_token;
use super::property::{Origin, Property, Syntax, names_a_secret};
use crate::input;

const MAX_FILES: usize = 1000;
const MAX_TOTAL_MIB: usize = 32;

pub struct Reader<'a> {
    pub class_path: &'a ClassPath<'a>,
    /// The real path of each thing that has been read. It is what ends a cycle of imports.
    seen: HashSet<PathBuf>,
    files: usize,
    bytes: usize,
}

impl<'a> Reader<'a> {
    pub fn new(class_path: &'a ClassPath<'a>) -> Self {
        Self {
            class_path,
            seen: HashSet::new(),
            files: 0,
            bytes: 0,
        }
    }

    /// The documents of `source`, or `None` if it has been read before.
    pub fn read(
        &mut self,
        source: &Source,
        diagnostics: &mut Diagnostics,
    ) -> Result<Option<Vec<Document>>> {
        let path = match source {
            Source::File(path, _) | Source::ConfigTree(path) => path,
            Source::InMemory(file) => Path::new(&file.input.name),
        };
        if path
            .canonicalize()
            .is_ok_and(|real| !self.seen.insert(real))
        {
            return Ok(None);
        }
        Ok(Some(match source {
            Source::InMemory(file) => file.parse(diagnostics)?,
            Source::ConfigTree(_) => vec![self.config_tree(path)?],
            Source::File(_, format) => {
                let (name, bytes) = self.bytes_of(path)?;
                let mut file = ConfigFile::decode(name, &bytes, *format);
                let mut roots = self.class_path.roots.iter();
                if roots.any(|root| path.starts_with(root)) {
                    file.input.text = self.filtered(&file)?;
                }
                file.parse(diagnostics)?
            }
        }))
    }

    /// The file's name and content.
    fn bytes_of(&mut self, path: &Path) -> Result<(String, Vec<u8>)> {
        let name = self.class_path.name_of(path);
        self.files += 1;
        ensure!(
            self.files <= MAX_FILES,
            "{name}: the configuration passes the limit of {MAX_FILES} files"
        );
        let bytes = input::read_bytes(path, &name, MAX_FILE_MIB)?;
        self.count_bytes(&name, bytes.len())?;
        Ok((name, bytes))
    }

    fn count_bytes(&mut self, name: &str, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        ensure!(
            self.bytes <= MAX_TOTAL_MIB << 20,
            "{name}: the configuration passes the limit of {MAX_TOTAL_MIB} MiB in all"
        );
        Ok(())
    }

    /// The text after the build's resource filtering, which replaces each `@name@` that it knows.
    fn filtered(&mut self, file: &ConfigFile) -> Result<String> {
        let (mut text, mut rest) = (String::new(), &*file.input.text);
        while let Some(at) = rest.find('@') {
            text += &rest[..at];
            rest = &rest[at..];
            // A secret is left out, since nothing could tell it from the file's own text afterwards.
            let token = maven_token(rest).filter(|token| !names_a_secret(token));
            let known = token.and_then(|token| {
                let value = self
                    .class_path
                    .build_properties
                    .get(token.trim_matches('@'))?;
                Some((token, value.as_str()))
            });
            let (written, value) = known.unwrap_or(("@", "@"));
            self.count_bytes(&file.input.name, value.len())?;
            // A line break would shift the number of every later line.
            text += &value.replace(['\n', '\r'], " ");
            rest = &rest[written.len()..];
        }
        Ok(text + rest)
    }

    /// Each file's path is a key, and its content is the value.
    fn config_tree(&mut self, folder: &Path) -> Result<Document> {
        let tree = ClassPath {
            base: folder,
            roots: vec![folder.into()],
            working_dir: None,
            build_properties: Default::default(),
        };
        let mut document = Document::default();
        let paths = tree.find(Scope::FirstRoot, "**/*")?;
        for path in paths.iter().filter(|path| path.is_file()) {
            let (name, bytes) = self.bytes_of(path)?;
            let text = String::from_utf8_lossy(&bytes);
            // Boot drops the line break after a value of one line.
            let mut lines = text.lines();
            let only_line = lines.next().filter(|_| lines.next().is_none());
            document.insert(Property {
                key: tree.name_of(path).replace('/', "."),
                value: only_line.unwrap_or(&text).into(),
                syntax: Syntax::Text,
                may_hold_another_value: true,
                origin: Origin::File {
                    name: name.into(),
                    line: 1,
                },
            });
        }
        Ok(document)
    }
}
