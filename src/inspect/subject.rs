//! Reads what the user named: a project's directory, or configuration files.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use spring_reader::{Project, Version};

const FILES_NOTE: &str = "This describes Boot's own executor only. Most applications define their \
    pools in code: `chapter31 inspect DIR` reads the whole project, and says where each @Async \
    method runs.";

const NO_SOURCE_NOTE: &str = "This directory has no source, so this describes Boot's own executor \
    only. An application that defines a pool in code does not get it: name the project's root.";

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Directory(&'a Path),
    Files(&'a [PathBuf]),
}

impl<'a> Subject<'a> {
    pub fn of(paths: &'a [PathBuf]) -> Result<Self> {
        if let Some(directory) = paths.iter().find(|path| path.is_dir()) {
            ensure!(
                paths.len() == 1,
                "{} is a directory, so it must be the only path: name one DIR, or configuration files",
                directory.display()
            );
            return Ok(Self::Directory(directory));
        }
        for path in paths {
            match path.extension().and_then(|extension| extension.to_str()) {
                Some("java" | "kt" | "xml" | "gradle" | "kts") => bail!(
                    "{} is read only as part of its project: run `chapter31 inspect DIR` on the project's directory",
                    path.display()
                ),
                Some("yml" | "yaml" | "properties") => {}
                // It may be a mistyped directory, which a message about extensions would not help.
                _ => ensure!(
                    path.exists(),
                    "cannot read {}: there is no such file or directory",
                    path.display()
                ),
            }
        }
        Ok(Self::Files(paths))
    }

    /// What the names of files in the report are relative to.
    pub fn root(self) -> &'a Path {
        match self {
            Self::Directory(directory) => directory,
            Self::Files(_) => Path::new("."),
        }
    }

    pub fn read(
        self,
        profiles: &[String],
        boot: Option<Version>,
        cpus: Option<NonZeroU32>,
    ) -> Result<Project> {
        let files = match self {
            Self::Files(files) => files,
            Self::Directory(directory) => {
                let options = spring_reader::Options {
                    profiles: profiles.to_vec(),
                    boot,
                    cpus: cpus.map(u32::from),
                    variables: spring_reader::process_variables(),
                };
                let mut project = spring_reader::inspect_project(directory, &options)?;
                if project.source_files == 0 {
                    project.notes.push(NO_SOURCE_NOTE.into());
                }
                return Ok(project);
            }
        };
        ensure!(
            boot.is_none() && cpus.is_none(),
            "--boot and --cpus apply to a project's DIR only"
        );
        let mut inspection = spring_reader::inspect(files, profiles)?;
        inspection.notes.push(FILES_NOTE.into());
        Ok(inspection.into())
    }
}
