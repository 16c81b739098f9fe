//! Small helpers for the text in every report.

use spring_reader::NO_LIMIT;

/// A user's text with its control characters escaped, so that a terminal does not obey them and
/// HTML or XML does not drop them.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let is_no_xml = matches!(character, '\u{fffe}' | '\u{ffff}');
        if is_no_xml || (character.is_control() && !character.is_whitespace()) {
            shown.extend(character.escape_unicode());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// `text`, cut after `max` characters. A page repeats names, and must not grow with their length.
pub fn clipped(text: &str, max: usize) -> String {
    match text.char_indices().nth(max) {
        Some((cut, _)) => format!("{}… ({} more bytes)", &text[..cut], text.len() - cut),
        None => text.into(),
    }
}

/// `1 slot`, `2 slots`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// An executor's max, or the word `unlimited` for a max of [`NO_LIMIT`] or more. An executor always
/// has a max, so "no limit" is a huge number: Spring's `Integer.MAX_VALUE`, or `usize::MAX`.
pub fn thread_limit_or(max: usize, unlimited: &str) -> String {
    if max < NO_LIMIT as usize {
        max.to_string()
    } else {
        unlimited.into()
    }
}
