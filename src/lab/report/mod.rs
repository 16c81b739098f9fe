//! The reports of a run or of its controls, as text, JSON, JUnit XML and an HTML page.

pub mod html;
pub mod json;
pub mod junit;
mod spring_html;
pub mod text;

use super::harness::{Record, Trial};

/// Goes with Spring's result wherever a control or a pool option changed the lab's run.
const DEFAULT_SETTINGS: &str =
    "Spring's result is for the experiment's default settings, which this run changed.";

/// Controls make several trials of one experiment.
fn by_experiment(record: &Record) -> impl Iterator<Item = &[Trial]> {
    record
        .trials
        .chunk_by(|one, next| one.experiment.name == next.experiment.name)
}
