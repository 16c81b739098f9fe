//! A location, such as `optional:classpath:/config/` or `file:.env[.properties]`, and its files.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::class_path::{ClassPath, Scope};
use super::file::{ConfigFile, EXTENSIONS, Format};

/// Where a file is, and so where its relative imports start.
#[derive(Clone)]
pub struct Folder {
    pub scope: Scope,
    /// Empty, or ending in `/`.
    pub path: String,
}

impl Folder {
    pub const WORKING_DIR: Self = Self {
        scope: Scope::FileSystem,
        path: String::new(),
    };

    /// The folder and the file name of a location. The name is empty if it names a folder.
    pub fn split<'a>(&self, location: &'a str) -> (Self, &'a str) {
        let (scope, start, path) = match Scope::split(location) {
            Some((scope, path)) => (scope, "", path),
            None if Path::new(location).is_absolute() => (Scope::FileSystem, "", location),
            None => (self.scope, &*self.path, location),
        };
        let name_starts = path.rfind(std::path::is_separator).map_or(0, |at| at + 1);
        let (folder, name) = path.split_at(name_starts);
        let path = format!("{start}{folder}");
        (Self { scope, path }, name)
    }
}

#[derive(Clone)]
pub enum Source {
    File(PathBuf, Format),
    /// A folder with one file for each key.
    ConfigTree(PathBuf),
    InMemory(Rc<ConfigFile>),
}

/// One thing that a location names.
#[derive(Clone)]
pub struct Resource {
    pub source: Source,
    pub folder: Folder,
    /// It is read only if this profile is active.
    pub profile: Option<String>,
}

impl Resource {
    pub fn without_profile(source: Source) -> Self {
        Self {
            source,
            folder: Folder::WORKING_DIR,
            profile: None,
        }
    }
}

/// What a location names, for all profiles. A later one overrides an earlier one.
#[derive(Default)]
pub struct Found {
    pub resources: Vec<Resource>,
    /// Whether that is enough for a location that is not optional.
    pub exists: bool,
}

impl Found {
    /// The files of a location. In a folder they are those with one of `names`, such as `application`.
    pub fn files(
        class_path: &ClassPath<'_>,
        parent: &Folder,
        location: &str,
        names: &[String],
    ) -> Result<Self> {
        let (folder, name) = parent.split(location);
        let mut resources = Vec::new();
        let mut exists = false;
        if name.is_empty() {
            for name in names {
                resources.extend(of_any_format(class_path, &folder, name)?);
            }
            exists = folder.scope == Scope::FileSystem
                && !class_path.find(folder.scope, &folder.path)?.is_empty();
        } else if let Some((stem, suffix, format)) = split_name(name) {
            resources = with_profiles(class_path, &folder, stem, suffix, format)?;
        }
        exists |= resources.iter().any(|found| found.profile.is_none());
        Ok(Self { resources, exists })
    }

    /// The folders of a `configtree:` location.
    pub fn config_trees(class_path: &ClassPath<'_>, pattern: &str) -> Result<Self> {
        let folders = class_path.find(Scope::FileSystem, pattern)?.into_iter();
        let folders = folders.filter(|folder| folder.is_dir());
        Ok(Self::of(folders.map(Source::ConfigTree)))
    }

    pub fn of(sources: impl IntoIterator<Item = Source>) -> Self {
        let resources = Vec::from_iter(sources.into_iter().map(Resource::without_profile));
        Self {
            exists: !resources.is_empty(),
            resources,
        }
    }
}

/// `stem.yml`, `stem-prod.properties` and so on.
pub fn of_any_format(
    class_path: &ClassPath<'_>,
    folder: &Folder,
    stem: &str,
) -> Result<Vec<Resource>> {
    let mut resources = Vec::new();
    for (extension, format) in EXTENSIONS {
        let suffix = format!(".{extension}");
        resources.extend(with_profiles(class_path, folder, stem, &suffix, format)?);
    }
    Ok(resources)
}

/// The parts of a file's name before and after the place of a profile, and the file's format.
/// `.env[.properties]` is the file `.env`, in that format.
fn split_name(name: &str) -> Option<(&str, &str, Format)> {
    match name
        .strip_suffix(']')
        .and_then(|name| name.rsplit_once("[."))
    {
        Some((stem, hint)) => Some((stem, "", Format::of_extension(hint)?)),
        None => {
            let (stem, suffix) = name.split_at(name.rfind('.')?);
            Some((stem, suffix, Format::of_extension(&suffix[1..])?))
        }
    }
}

/// The files that are called `{stem}{suffix}` or `{stem}-{profile}{suffix}`.
fn with_profiles(
    class_path: &ClassPath<'_>,
    folder: &Folder,
    stem: &str,
    suffix: &str,
    format: Format,
) -> Result<Vec<Resource>> {
    let paths = class_path.find(folder.scope, &format!("{}{stem}*{suffix}", folder.path))?;
    // Reading a pipe or a device could block for ever.
    let files = paths.into_iter().filter(|path| path.is_file());
    let resources = files.filter_map(|path| {
        let name = path.file_name()?.to_str()?;
        let profile = match name.strip_prefix(stem)?.strip_suffix(suffix)? {
            "" => None,
            rest => Some(rest.strip_prefix('-')?.to_owned()),
        };
        Some(Resource {
            source: Source::File(path, format),
            folder: folder.clone(),
            profile,
        })
    });
    Ok(resources.collect())
}
