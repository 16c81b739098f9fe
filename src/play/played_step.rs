//! The record of one step, from which every report of `play` is drawn.

use serde::Serialize;

use super::Line;

#[derive(Serialize)]
pub struct PlayedStep<'a> {
    pub file: &'a str,
    pub line: usize,
    pub step: &'a str,
    pub result: String,
    pub prediction: Option<&'a str>,
    /// True also for a step with no prediction.
    pub passed: bool,
}

impl<'a> PlayedStep<'a> {
    pub fn new(file: &'a str, line: &Line<'a>, result: String) -> Self {
        Self {
            file,
            line: line.number,
            step: line.text,
            prediction: line.prediction,
            passed: line.prediction_matches(&result),
            result,
        }
    }
}
