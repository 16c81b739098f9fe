//! `inspect`: reports what the `spring-reader` crate finds in a configuration, after trying the
//! predicted ladder on the real executor.

mod confirm;
mod options;
mod pool;
mod report;

use anyhow::Result;

use confirm::confirm_ladder;
pub use options::InspectOptions;
pub use pool::configure_pool;

use crate::ui::options::Format;
use crate::ui::{Verdict, output};

pub fn run(options: &InspectOptions) -> Result<Verdict> {
    let format = options.format.text_or_json("inspect")?;
    let inspection = spring_reader::inspect(&options.files, &options.profile)?;
    let ladder = (!inspection.boot_would_fail())
        .then(|| confirm_ladder(&inspection.settings))
        .transpose()?;
    output::print(&match format {
        Format::Json => report::json(&inspection, ladder.as_ref())?,
        _ => report::text(&inspection, ladder.as_ref()),
    })?;
    Ok(Verdict::of(!inspection.boot_would_fail()))
}
