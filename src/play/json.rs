//! The JSON report of `play`.

use std::mem;

use anyhow::Result;

use super::PlayedStep;
use crate::ui::json::document;

/// One JSON object, made in pieces that can be printed as the steps are played.
#[derive(Default)]
pub struct JsonReport {
    has_begun: bool,
}

impl JsonReport {
    pub fn step(&mut self, step: &PlayedStep<'_>) -> Result<String> {
        let before = if mem::replace(&mut self.has_begun, true) {
            ","
        } else {
            "{\n  \"steps\": ["
        };
        let lines = format!("\n{}", document(step)?.trim_end());
        Ok(format!("{before}{}", lines.replace('\n', "\n    ")))
    }

    /// The text that closes the object. It is empty if no step was played, as nothing was opened.
    pub fn end(self, passed: bool) -> String {
        if self.has_begun {
            format!("\n  ],\n  \"passed\": {passed}\n}}\n")
        } else {
            String::new()
        }
    }
}
