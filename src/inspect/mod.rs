//! `inspect`: reports what the `spring-reader` crate finds in a project or in configuration files.
//!
//! `subject` reads them, `review` applies `--allow`, `--deny` and silencing comments, `confirm`
//! tries the ladder of Boot's own pool on the real executor, and `report` writes the result.

mod confirm;
mod options;
mod pool;
mod report;
mod review;
mod subject;

use anyhow::{Result, anyhow, bail};

use confirm::confirm_ladder_of;
pub use options::InspectOptions;

use review::Review;
pub use subject::Subject;

use crate::ui::options::Format;
use crate::ui::text::visible;
use crate::ui::{Verdict, output};

pub fn run(options: &InspectOptions) -> Result<Verdict> {
    // An error can name one of the project's files, and such a name can hold any character.
    inspect(options).map_err(|error| anyhow!(visible(&format!("{error:#}"))))
}

fn inspect(options: &InspectOptions) -> Result<Verdict> {
    let subject = Subject::of(&options.paths)?;
    let project = subject.read(&options.profile, options.boot, options.cpus)?;
    let review = Review::of(&project, subject.root(), options);
    let ladder = || confirm_ladder_of(&project.applications[0]);
    output::print(&match options.format {
        Format::Text if project.source_files == 0 => {
            report::settings_text(&project, &review, ladder()?.as_ref())
        }
        Format::Text => report::project_text(&project, &review, options.all),
        Format::Json => report::json(subject, &project, &review, ladder()?.as_ref())?,
        Format::Sarif => report::sarif(subject, &project, &review)?,
        Format::Junit => {
            bail!("--format junit is for checks only; `inspect` takes text, json or sarif")
        }
    })?;
    Ok(Verdict::of(review.passes()))
}
