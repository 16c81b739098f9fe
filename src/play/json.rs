//! The JSON report of `play`.

use std::mem;

use anyhow::Result;

use super::Played;
use crate::ui::json::document;

/// The object of `play`, in pieces that can be printed as the steps are played.
#[derive(Default)]
pub struct Steps {
    has_begun: bool,
}

impl Steps {
    pub fn step(&mut self, step: &Played<'_>) -> Result<String> {
        let before = if mem::replace(&mut self.has_begun, true) {
            ","
        } else {
            "{\n  \"steps\": ["
        };
        let lines = format!("\n{}", document(step)?.trim_end());
        Ok(format!("{before}{}", lines.replace('\n', "\n    ")))
    }

    /// Nothing, if no step was played.
    pub fn end(self, passed: bool) -> String {
        if self.has_begun {
            format!("\n  ],\n  \"passed\": {passed}\n}}\n")
        } else {
            String::new()
        }
    }
}
