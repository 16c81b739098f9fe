//! Small helpers for the text in every report.

/// Whether a character changes the order in which the text around it is drawn.
pub fn is_bidi_control(character: char) -> bool {
    matches!(
        character,
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
    )
}

/// A user's text with its control characters escaped, so that a terminal does not obey them and
/// HTML or XML does not drop them.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let is_no_xml = matches!(character, '\u{fffe}' | '\u{ffff}');
        let is_control = character.is_control() && !character.is_whitespace();
        if is_no_xml || is_control || is_bidi_control(character) {
            shown.extend(character.escape_unicode());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Like [`visible`], with a space for each tab or line break, so that it cannot pass for other lines.
pub fn visible_line(text: &str) -> String {
    let is_break = |it: char| it.is_control() || matches!(it, '\u{2028}' | '\u{2029}');
    visible(text).replace(is_break, " ")
}

/// `text` in lines of at most `width` columns, each after `indent` and with its line break. A long
/// word, such as a path, stays whole.
pub fn paragraph(text: &str, indent: &str, width: usize) -> String {
    let options = textwrap::Options::new(width)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .break_words(false)
        .initial_indent(indent)
        .subsequent_indent(indent);
    textwrap::fill(text, options) + "\n"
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
