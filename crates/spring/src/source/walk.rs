//! Lists the files of a project.
//!
//! It goes one level of folders at a time, so that the limits and the choice between two links to
//! one folder do not depend on which thread is first.

use std::fs::{self, DirEntry, FileType};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::file::read_text;
use super::layout::{Place, Role, is_build_file, names_output};
use super::sources::Skipped;

/// How far below the root a folder may be.
pub const MAX_FOLDER_DEPTH: usize = 64;
/// How many files and folders of any kind a project may have, outside the folders that are not read.
pub const MAX_ENTRIES: usize = 1_000_000;

/// A file or a folder.
pub struct Entry {
    /// Relative to the root, with `/`.
    pub path: String,
    /// Absolute, and with no link in it.
    pub real_path: PathBuf,
    /// For a file, that of its folder.
    place: Place,
    is_behind_link: bool,
}

#[derive(Default)]
pub struct Listing {
    /// Sorted by path.
    pub files: Vec<(Entry, Role)>,
    pub skipped: Vec<Skipped>,
}

struct Folder {
    entry: Entry,
    is_link: bool,
    /// The `.gitignore` of each folder above it, the outermost first.
    rules: Vec<Arc<Rules>>,
}

struct Rules {
    /// Where the part of a path that the patterns see starts.
    start: usize,
    patterns: Gitignore,
}

/// What one folder holds.
#[derive(Default)]
struct Contents {
    listing: Listing,
    folders: Vec<Folder>,
    entry_count: usize,
}

pub fn list(root: &Path) -> Result<Listing> {
    let unreadable = || format!("cannot read {}", root.display());
    fs::read_dir(root).with_context(unreadable)?;
    let mut level = vec![Folder {
        entry: Entry {
            path: String::new(),
            real_path: root.canonicalize().with_context(unreadable)?,
            place: Place::Outside,
            is_behind_link: false,
        },
        is_link: false,
        rules: Vec::new(),
    }];
    let mut listing = Listing::default();
    let mut link_targets = FxHashSet::default();
    let mut entry_count = 0;
    for _ in 0..=MAX_FOLDER_DEPTH {
        let found: Vec<_> = level.par_iter().map(Folder::contents).collect();
        level.clear();
        for contents in found {
            entry_count += contents.entry_count;
            listing.files.extend(contents.listing.files);
            listing.skipped.extend(contents.listing.skipped);
            level.extend(contents.folders);
        }
        ensure!(
            entry_count <= MAX_ENTRIES,
            "{} has more than the limit of {MAX_ENTRIES} files and folders",
            root.display()
        );
        // Links that lead to one another could otherwise multiply the work at each level.
        level.retain(|it| !it.is_link || link_targets.insert(it.entry.real_path.clone()));
    }
    for folder in level {
        let reason = format!("it is deeper than the limit of {MAX_FOLDER_DEPTH} folders");
        listing.skip(folder.entry.path, reason);
    }
    listing.remove_duplicates();
    let files = &mut listing.files;
    files.par_sort_unstable_by(|(a, _), (b, _)| a.path.cmp(&b.path));
    Ok(listing)
}

impl Listing {
    fn skip(&mut self, path: String, reason: impl Into<String>) {
        let reason = reason.into();
        self.skipped.push(Skipped { path, reason });
    }

    /// Keeps one path to each file. That under `src` is the best, because it tells the module.
    fn remove_duplicates(&mut self) {
        if self.files.iter().any(|(file, _)| file.is_behind_link) {
            let files = &mut self.files;
            files.sort_by_key(|(file, _)| (file.place == Place::Outside, file.is_behind_link));
            let mut seen = FxHashSet::default();
            files.retain(|(file, _)| seen.insert(file.real_path.clone()));
        }
    }
}

/// An entry of a folder, before any link is followed.
struct Child {
    name: String,
    path: PathBuf,
    kind: FileType,
}

impl Child {
    fn of(entry: io::Result<DirEntry>) -> io::Result<Self> {
        let entry = entry?;
        Ok(Self {
            name: entry.file_name().to_string_lossy().into_owned(),
            path: entry.path(),
            kind: entry.file_type()?,
        })
    }

    fn follow_link(&mut self) -> io::Result<()> {
        self.path = self.path.canonicalize()?;
        self.kind = self.path.metadata()?.file_type();
        Ok(())
    }
}

impl Folder {
    fn contents(&self) -> Contents {
        let mut contents = Contents::default();
        let children = fs::read_dir(&self.entry.real_path)
            .and_then(|entries| entries.map(Child::of).collect::<io::Result<Vec<_>>>());
        let mut children = match children {
            Ok(children) => children,
            Err(error) => {
                let reason = format!("it cannot be read: {error}");
                contents.listing.skip(self.entry.path.clone(), reason);
                return contents;
            }
        };
        children.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        contents.entry_count = children.len();
        let mut rules = self.rules.clone();
        if let Some(file) = children.iter().find(|child| child.name == ".gitignore") {
            match self.read_rules(&file.path) {
                Ok(own) => rules.push(Arc::new(own)),
                Err(reason) => contents.listing.skip(self.path_of(&file.name), reason),
            }
        }
        let has_src = children.iter().any(|child| child.name == "src");
        let is_module = children.iter().any(|child| is_build_file(&child.name));
        for child in children {
            let is_output = names_output(&child.name)
                && (is_module || has_src)
                && !matches!(self.entry.place, Place::Packages | Place::Resources)
                // A module may have such a name too.
                && !child.path.join("src/main").is_dir();
            if !is_output {
                self.add(child, is_module, &rules, &mut contents);
            }
        }
        contents
    }

    fn add(&self, mut child: Child, is_module: bool, rules: &[Arc<Rules>], to: &mut Contents) {
        let is_link = child.kind.is_symlink();
        let link_error = is_link.then(|| child.follow_link().err()).flatten();
        let is_folder = child.kind.is_dir();
        let role = Role::of(&child.name, self.entry.place).filter(|_| !is_folder);
        let place = match role {
            Some(_) => Some(self.entry.place),
            None if is_folder || link_error.is_some() => {
                self.entry.place.enter(&child.name, is_module)
            }
            None => None,
        };
        let Some(place) = place else { return };
        let path = self.path_of(&child.name);
        // Patterns such as `build/` and `log/` also match packages, which are compiled all the same.
        let is_package = is_folder && self.entry.place == Place::Packages;
        if !is_package && is_ignored(rules, &path, is_folder) {
            return;
        }
        if let Some(error) = link_error {
            let reason = format!("it is a link that cannot be followed: {error}");
            return to.listing.skip(path, reason);
        }
        if is_link && self.entry.real_path.starts_with(&child.path) {
            return to.listing.skip(path, "it is a link to a folder above it");
        }
        let entry = Entry {
            path,
            real_path: child.path,
            place,
            is_behind_link: is_link || self.entry.is_behind_link,
        };
        match role {
            Some(role) if child.kind.is_file() => to.listing.files.push((entry, role)),
            Some(_) => to.listing.skip(entry.path, "it is not a regular file"),
            None => to.folders.push(Folder {
                entry,
                is_link,
                rules: rules.to_vec(),
            }),
        }
    }

    fn path_of(&self, name: &str) -> String {
        match self.entry.path.as_str() {
            "" => name.into(),
            path => [path, name].join("/"),
        }
    }

    fn read_rules(&self, file: &Path) -> Result<Rules, String> {
        if !file.is_file() {
            return Err("it is not a regular file".into());
        }
        let mut builder = GitignoreBuilder::new(".");
        for line in read_text(file)?.lines() {
            // Git too passes over a pattern that it cannot read.
            let _ = builder.add_line(None, line);
        }
        let patterns = builder.build();
        Ok(Rules {
            start: self.path_of("").len(),
            patterns: patterns.map_err(|_| "it has too many patterns")?,
        })
    }
}

fn is_ignored(rules: &[Arc<Rules>], path: &str, is_folder: bool) -> bool {
    let innermost_first = rules.iter().rev();
    innermost_first
        .map(|rules| rules.patterns.matched(&path[rules.start..], is_folder))
        .find(|verdict| !verdict.is_none())
        .is_some_and(|verdict| verdict.is_ignore())
}
