//! The reports of a run or of its controls, as text, JSON, JUnit XML and an HTML page.

pub mod html;
pub mod json;
pub mod junit;
pub mod text;

use super::harness::{Record, Trial};

/// Controls make several trials of one experiment.
fn by_experiment(record: &Record) -> impl Iterator<Item = &[Trial]> {
    record
        .trials
        .chunk_by(|one, next| one.experiment.name == next.experiment.name)
}
