//! Finds the comments of configuration files, and keeps nothing else.

use super::masked::Masked;

pub fn mask_properties(text: &str, masked: &mut Masked) {
    // After a value, `#` is part of the value.
    keep_comments(text, masked, |line| {
        line.trim_start().starts_with(['#', '!']).then_some(line)
    });
}

pub fn mask_yaml(text: &str, masked: &mut Masked) {
    keep_comments(text, masked, yaml_comment);
}

fn keep_comments(text: &str, masked: &mut Masked, comment: impl Fn(&str) -> Option<&str>) {
    for line in text.lines() {
        masked.comment(comment(line).unwrap_or_default());
        masked.keep("\n");
    }
}

/// From the first `#` that starts a word outside quotes.
fn yaml_comment(line: &str) -> Option<&str> {
    let (mut open_quote, mut previous) = (None, ' ');
    for (at, character) in line.char_indices() {
        match (open_quote, character) {
            (None, '#') if previous.is_whitespace() => return Some(&line[at..]),
            (None, '"' | '\'') if !previous.is_alphanumeric() => open_quote = Some(character),
            (Some('"'), '"') if previous == '\\' => {}
            (Some(quote), _) if quote == character => open_quote = None,
            _ => {}
        }
        previous = character;
    }
    None
}
