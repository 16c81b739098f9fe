//! A project's files in memory.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::file::{SourceFile, read_text};
use super::index::Index;
use super::layout::Role;
use super::xml_facts::XmlItem;
use super::{walk, xml};

/// How much Java and Kotlin a project may have.
pub const MAX_TOTAL_MIB: usize = 1024;

/// A file, a folder or a method's body that was left out.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Skipped {
    /// Relative to the project's root, with `/`.
    pub path: String,
    /// A clause such as "it is not a regular file". It quotes nothing from the file but a method's name.
    pub reason: String,
}

#[derive(Debug)]
pub struct Sources {
    pub root: PathBuf,
    /// The Java and Kotlin files, sorted by path.
    pub files: Vec<SourceFile>,
    /// The sorted paths of the build files, the XML files and the lists of auto-configurations.
    pub other_files: Vec<String>,
    /// One for each of `other_files`.
    xml: Vec<OnceLock<xml::Outcome>>,
    index: Index,
    unread: Vec<Skipped>,
}

impl Sources {
    /// Reads the production code under `root`, and parses none of it yet.
    pub fn read(root: &Path) -> Result<Self> {
        let listing = walk::list(root)?;
        let mut code = Vec::new();
        let mut other_files = Vec::new();
        for (entry, role) in listing.files {
            match role {
                Role::Code(language) => code.push((entry, language)),
                Role::Other => other_files.push(entry.path),
            }
        }

        let total = AtomicUsize::new(0);
        let texts = code.par_iter().map(|(entry, _)| {
            let text = read_text(&entry.real_path);
            let length = text.as_ref().map_or(0, String::len);
            ensure!(
                total.fetch_add(length, Ordering::Relaxed) + length <= MAX_TOTAL_MIB << 20,
                "{} has more than the limit of {MAX_TOTAL_MIB} MiB of source code",
                root.display()
            );
            Ok(text)
        });
        let texts: Vec<_> = texts.collect::<Result<_>>()?;

        let mut files = Vec::with_capacity(code.len());
        let mut unread = listing.skipped;
        for ((entry, language), text) in code.into_iter().zip(texts) {
            let path = entry.path;
            match text {
                Ok(text) => files.push(SourceFile::new(path, files.len(), language, text)),
                Err(reason) => unread.push(Skipped { path, reason }),
            }
        }
        Ok(Self {
            root: root.into(),
            index: Index::of(&files),
            files,
            xml: other_files.iter().map(|_| OnceLock::new()).collect(),
            other_files,
            unread,
        })
    }

    /// The files in which this capitalised word stands as a whole identifier, if only in a comment.
    pub fn mentioning(&self, word: &str) -> impl Iterator<Item = &SourceFile> + use<'_> {
        self.at(self.index.mentions.get(word))
    }

    /// Each word that [`Self::mentioning`] knows, in order. Every call sorts them.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.index.mentions.sorted_words().into_iter()
    }

    /// The files that may declare a top-level or nested type with this name.
    pub fn declaring(&self, simple_name: &str) -> impl Iterator<Item = &SourceFile> + use<'_> {
        self.at(self.index.declarations.get(simple_name))
    }

    fn at<'a>(&'a self, positions: &'a [u32]) -> impl Iterator<Item = &'a SourceFile> {
        positions.iter().map(|&at| &self.files[at as usize])
    }

    /// Parses these on all cores, so that [`SourceFile::unit`] is then free.
    pub fn parse_all(&self, files: &[&SourceFile]) {
        files.par_iter().for_each(|file| {
            file.unit();
        });
    }

    /// What one of `other_files` declares. `None` if it is no `<beans>` document, or is skipped.
    pub fn xml(&self, path: &str) -> Option<&[XmlItem]> {
        let at = self
            .other_files
            .binary_search_by(|it| it.as_str().cmp(path));
        let read = || xml::read(&self.root.join(path));
        self.xml[at.ok()?]
            .get_or_init(read)
            .as_ref()
            .ok()?
            .as_deref()
    }

    /// All that was left out so far, sorted by path. Parsing more files can add to it.
    pub fn skipped(&self) -> Vec<Skipped> {
        let mut skipped = self.unread.clone();
        let mut add = |path: &str, reason| {
            let path = path.into();
            skipped.push(Skipped { path, reason });
        };
        for file in &self.files {
            for reason in file.problems() {
                add(&file.path, reason);
            }
        }
        for (path, xml) in self.other_files.iter().zip(&self.xml) {
            if let Some(Err(reason)) = xml.get() {
                add(path, reason.clone());
            }
        }
        skipped.sort_by(|a, b| a.path.cmp(&b.path));
        skipped
    }
}
