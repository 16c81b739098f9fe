//! Small helpers for the text in every report.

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
