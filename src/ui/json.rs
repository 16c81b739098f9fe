//! JSON for standard output.

use anyhow::Result;
use serde::Serialize;

use super::text::is_bidi_control;

/// What any command prints for `--format json`.
pub fn document(report: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string_pretty(report)?;
    let mut escaped = String::with_capacity(json.len() + 1);
    for character in json.chars() {
        // JSON allows these bare. But a terminal obeys them, and the filter that keeps colour out
        // of pipes would drop a DEL.
        if matches!(character, '\x7f'..='\u{9f}') || is_bidi_control(character) {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    Ok(escaped + "\n")
}
