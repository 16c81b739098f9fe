//! `inspect`.

mod confirm;
mod pool;
mod report;

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::{Format, Options};
use crate::commands::Verdict;
use crate::output;

use confirm::confirm_ladder;
pub use pool::configure_pool;

pub fn run(files: &[PathBuf], profiles: &[String], options: &Options) -> Result<Verdict> {
    let format = options.text_or_json("inspect")?;
    let inspection = spring_reader::inspect(files, profiles)?;
    let ladder = (!inspection.boot_would_fail())
        .then(|| confirm_ladder(&inspection.settings))
        .transpose()?;
    output::print(&match format {
        Format::Json => report::json(&inspection, ladder.as_ref())?,
        _ => report::text(&inspection, ladder.as_ref()),
    })?;
    Ok(Verdict::of(!inspection.boot_would_fail()))
}
