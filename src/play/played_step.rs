//! The record of one step, from which every report of `play` is drawn.

use serde::Serialize;

use super::step_result::{Difference, StepResult};
use super::{Line, prediction};

#[derive(Serialize)]
pub struct PlayedStep<'a> {
    pub file: &'a str,
    pub line: usize,
    pub step: &'a str,
    pub result: String,
    pub prediction: Option<&'a str>,
    /// True also for a step with no prediction.
    pub passed: bool,
    /// What is wrong with the prediction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mistake: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub differs: Option<JavaResult>,
}

/// The result on the JDK or on Spring, where ours differs on purpose.
#[derive(Serialize)]
pub struct JavaResult {
    pub from: &'static str,
    pub result: String,
    pub reason: &'static str,
}

impl<'a> PlayedStep<'a> {
    pub fn new(
        file: &'a str,
        line: &Line<'a>,
        result: &StepResult,
        difference: Option<Difference<'_>>,
    ) -> Self {
        let java = difference.map_or_else(Vec::new, |it| it.java_results(result));
        let mistake = line.prediction.and_then(|predicted| {
            let check = |result| prediction::check(predicted, result);
            let mistake = check(result).err()?;
            let is_wrong_on_java = java.iter().all(|result| check(result).is_err());
            is_wrong_on_java.then(|| mistake.to_string())
        });
        Self {
            file,
            line: line.number,
            step: line.text,
            result: result.to_string(),
            prediction: line.prediction,
            passed: mistake.is_none(),
            mistake,
            differs: difference.zip(java.first()).map(|(it, result)| JavaResult {
                from: it.from(),
                result: result.to_string(),
                reason: it.reason(),
            }),
        }
    }
}
