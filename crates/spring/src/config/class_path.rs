//! The folders in which an application finds its files.

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};
use glob::{MatchOptions, Pattern};
use walkdir::WalkDir;

/// How many files and folders one search may pass.
const MAX_ENTRIES: usize = 100_000;
/// How many folders deep `**` goes.
const MAX_DEPTH: usize = 32;

/// Where an application's files are.
pub struct ClassPath<'a> {
    /// Origins are named relative to it, with `/`.
    pub base: &'a Path,
    /// The resource folders. The first that has a file wins, as on a class path.
    pub roots: Vec<PathBuf>,
    /// For Boot's `./`, `./config/` and `./config/*/`, and for `file:` imports.
    pub working_dir: Option<PathBuf>,
    /// Maven's or Gradle's properties, which replace `@name@` in the files under `roots`.
    pub build_properties: BTreeMap<String, String>,
}

/// What a relative path starts from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// `classpath:`, the first root that has the file.
    FirstRoot,
    /// `classpath*:`, every root that has it.
    EveryRoot,
    /// `file:`, the working directory.
    FileSystem,
}

impl Scope {
    /// The scope that `location` starts with, if any, and the path after it.
    pub fn split(location: &str) -> Option<(Self, &str)> {
        match location.split_once(':')? {
            ("classpath", path) => Some((Self::FirstRoot, path)),
            ("classpath*", path) => Some((Self::EveryRoot, path)),
            ("file", path) => Some((Self::FileSystem, path)),
            _ => None,
        }
    }
}

impl ClassPath<'_> {
    /// What messages call a file.
    pub(super) fn name_of(&self, file: &Path) -> String {
        let name = file.strip_prefix(self.base).unwrap_or(file);
        name.to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/")
    }

    /// The files and folders that match a path with `*`, `**` and `?`, by root and then by name.
    pub(super) fn find(&self, scope: Scope, pattern: &str) -> Result<Vec<PathBuf>> {
        let pattern = Path::new(match scope {
            Scope::FileSystem => pattern,
            _ => pattern.trim_start_matches('/'),
        });
        let starts = match scope {
            Scope::FileSystem if pattern.is_absolute() => &[PathBuf::new()],
            Scope::FileSystem => self.working_dir.as_slice(),
            _ => &self.roots,
        };
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        for start in starts {
            for path in matches_below(start, pattern)? {
                if scope == Scope::EveryRoot || seen.insert(path.clone()) {
                    found.push(start.join(path));
                }
            }
        }
        Ok(found)
    }
}

/// The paths that match `pattern`, relative to `start`.
fn matches_below(start: &Path, pattern: &Path) -> Result<Vec<PathBuf>> {
    let is_plain = |part: &Component<'_>| !part.as_os_str().to_string_lossy().contains(['*', '?']);
    let parts = || {
        pattern
            .components()
            .filter(|part| *part != Component::CurDir)
    };
    let plain = PathBuf::from_iter(parts().take_while(is_plain));
    let wild = PathBuf::from_iter(parts().skip_while(is_plain));
    // An empty path is the current directory to `join`, but not to the operating system.
    let folder = Path::new(".").join(start).join(&plain);
    let depth = match wild.iter().any(|part| part == "**") {
        true => MAX_DEPTH,
        false => wild.iter().count(),
    };
    if depth == 0 {
        return Ok(Vec::from_iter(folder.exists().then_some(plain)));
    }
    // Spring's patterns have no character classes.
    let Ok(wild) = Pattern::new(&wild.to_string_lossy().replace('[', "[[]")) else {
        return Ok(Vec::new());
    };
    let options = MatchOptions {
        require_literal_separator: true,
        ..MatchOptions::new()
    };
    let walk = WalkDir::new(&folder).min_depth(1).max_depth(depth);
    // Kubernetes keeps the real files of a mounted volume in folders such as `..data`.
    let entries = walk
        .follow_links(true)
        .into_iter()
        .filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".."));
    let mut found = Vec::new();
    for (count, entry) in entries.enumerate() {
        ensure!(
            count < MAX_ENTRIES,
            "the search for configuration files passes the limit of {MAX_ENTRIES} files in one folder"
        );
        // A broken link, a link loop or a closed folder has nothing for Boot either.
        if let Ok(entry) = entry
            && let Ok(path) = entry.path().strip_prefix(&folder)
            && wild.matches_path_with(path, options)
        {
            found.push(plain.join(path));
        }
    }
    found.sort();
    Ok(found)
}
