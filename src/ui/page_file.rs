//! Where `--html` writes.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use maud::Markup;

use super::whole_file::Destination;

/// A path that was writable before the run. It stays untouched until there is a page for it.
pub struct PageFile<'a> {
    path: &'a Path,
    destination: Destination,
}

impl<'a> PageFile<'a> {
    /// `inputs` are the files that the command reads, with `-` for standard input.
    pub fn check(path: &'a Path, inputs: &[PathBuf]) -> Result<Self> {
        ensure!(
            path != "-",
            "--html needs a file's name; standard output carries the results"
        );
        let destination = Destination::open(path);
        if let Ok(existing) = fs::metadata(path) {
            require_not_an_input(path, &existing, inputs)?;
            let is_stream = matches!(destination, Ok(Destination::Stream(_)));
            // Guards against `--html *.pool`, where the shell makes the first script the option's value.
            ensure!(
                is_stream || is_page(path) || !existing.is_file() || existing.len() == 0,
                "--html would overwrite {}, which is not a page; name one, as in `--html page.html`",
                path.display()
            );
        }
        let destination = destination.with_context(|| unwritable(path))?;
        Ok(Self { path, destination })
    }

    pub fn write(self, page: Markup) -> Result<()> {
        let written = self.destination.write(page.into_string().as_bytes());
        written.with_context(|| unwritable(self.path))
    }
}

fn unwritable(path: &Path) -> String {
    format!("cannot write the page to {}", path.display())
}

fn is_page(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        extension.eq_ignore_ascii_case("html") || extension.eq_ignore_ascii_case("htm")
    })
}

fn require_not_an_input(path: &Path, existing: &Metadata, inputs: &[PathBuf]) -> Result<()> {
    let identity = |file: &Metadata| (file.dev(), file.ino());
    for input in inputs {
        let source = if input == "-" {
            Path::new("/dev/stdin")
        } else {
            input
        };
        ensure!(
            !fs::metadata(source).is_ok_and(|source| identity(&source) == identity(existing)),
            "--html would overwrite {}, which is an input",
            path.display()
        );
    }
    Ok(())
}
