//! JSON for standard output.

use anyhow::Result;
use serde::Serialize;

/// What any command prints for `--format json`.
pub fn document(report: &impl Serialize) -> Result<String> {
    // JSON allows a bare DEL, but the filter that keeps colour out of pipes would drop it.
    Ok(serde_json::to_string_pretty(report)?.replace('\x7f', "\\u007f") + "\n")
}
