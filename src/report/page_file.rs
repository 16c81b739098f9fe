//! Where `--html` writes.

use std::fs::{self, File, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use maud::Markup;

/// A path that was writable before the run. It stays untouched until there is a page for it.
pub struct PageFile<'a>(&'a Path);

impl<'a> PageFile<'a> {
    /// `inputs` are the files that the command reads, with `-` for standard input.
    pub fn check(path: &'a Path, inputs: &[PathBuf]) -> Result<Self> {
        ensure!(
            path != "-",
            "--html needs a file's name; standard output carries the results"
        );
        let tried = match fs::metadata(path) {
            Ok(existing) => {
                spare_inputs(path, &existing, inputs)?;
                File::options().write(true).open(path).map(drop)
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                File::create_new(path).and_then(|_| fs::remove_file(path))
            }
            Err(error) => Err(error),
        };
        let file = Self(path);
        tried.with_context(|| file.unwritable())?;
        Ok(file)
    }

    pub fn write(self, page: Markup) -> Result<()> {
        fs::write(self.0, page.into_string()).with_context(|| self.unwritable())
    }

    fn unwritable(&self) -> String {
        format!("cannot write the page to {}", self.0.display())
    }
}

fn spare_inputs(path: &Path, existing: &Metadata, inputs: &[PathBuf]) -> Result<()> {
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
    // In `--html *.pool`, the first script has become the option's value.
    let is_page = path.extension().is_some_and(|extension| {
        extension.eq_ignore_ascii_case("html") || extension.eq_ignore_ascii_case("htm")
    });
    ensure!(
        is_page || !existing.is_file() || existing.len() == 0,
        "--html would overwrite {}, which is not a page; name one, as in `--html page.html`",
        path.display()
    );
    Ok(())
}
