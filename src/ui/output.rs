//! Standard output carries results, and standard error everything else. Colour reaches terminals only.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};

/// Writes results. A closed pipe, as with `| head`, is not an error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

pub fn note(line: impl Display) {
    let _ = writeln!(anstream::stderr(), "{line}");
}

/// A bar on standard error, drawn only on a terminal.
pub fn progress_bar(steps: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {percent:>3}% {msg}")
        .expect("the template is valid");
    ProgressBar::new(steps)
        .with_style(style)
        .with_finish(indicatif::ProgressFinish::AndClear)
}
