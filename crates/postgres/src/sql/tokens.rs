//! Just enough of PostgreSQL's lexer to tell keywords from comments and quoted text.

/// Yields words, quoted names and single punctuation marks. A string comes out as one character.
pub(super) struct Tokens<'a> {
    pub rest: &'a [u8],
    /// The session's `standard_conforming_strings`. Without it, every string reads as `E'…'`.
    pub standard_strings: bool,
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let whole = |length| (length, length);
        loop {
            let text = self.rest;
            let (length, kept) = match text {
                [] => return None,
                [b' ' | b'\t'..=b'\r', ..] => (1, 0),
                [b'-', b'-', ..] => (line_comment(text), 0),
                [b'/', b'*', ..] => (block_comment(text), 0),
                [b'"', ..] => whole(quoted(text, false)),
                [b'\'', ..] => (string(text, !self.standard_strings), 1),
                [b'e' | b'E', b'\'', ..] => (1 + string(&text[1..], true), 1),
                [b'b' | b'B' | b'x' | b'X', b'\'', ..] => (1 + string(&text[1..], false), 1),
                [b'$', ..] => (dollar_quoted(text), 1),
                [b'0'..=b'9', ..] => whole(span(text, is_word)),
                [first, ..] if is_word(*first) => {
                    whole(span(text, |byte| is_word(byte) || byte == b'$'))
                }
                _ => (1, 1),
            };
            self.rest = &text[length..];
            if kept > 0 {
                return Some(&text[..kept]);
            }
        }
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

fn span(text: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    text.iter().take_while(|byte| belongs(**byte)).count()
}

fn line_comment(text: &[u8]) -> usize {
    span(text, |byte| !matches!(byte, b'\n' | b'\r'))
}

fn block_comment(text: &[u8]) -> usize {
    let (mut at, mut depth) = (2, 1_usize);
    while depth > 0 && at < text.len() {
        (at, depth) = match text[at..] {
            [b'/', b'*', ..] => (at + 2, depth + 1),
            [b'*', b'/', ..] => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    at
}

/// A string goes on, with the escapes of its first part, if the next line opens with a quote.
fn string(text: &[u8], backslash_escapes: bool) -> usize {
    let mut end = quoted(text, backslash_escapes);
    let (mut at, mut is_next_line) = (end, false);
    loop {
        match text[at..] {
            [b'\n' | b'\r', ..] => (at, is_next_line) = (at + 1, true),
            [b' ' | b'\t'..=b'\r', ..] => at += 1,
            [b'-', b'-', ..] => at += line_comment(&text[at..]),
            [b'\'', ..] if is_next_line => {
                end = at + quoted(&text[at..], backslash_escapes);
                (at, is_next_line) = (end, false);
            }
            _ => return end,
        }
    }
}

fn quoted(text: &[u8], backslash_escapes: bool) -> usize {
    let quote = text[0];
    let mut at = 1;
    loop {
        at += match text[at..] {
            [] => return at,
            [b'\\', _, ..] if backslash_escapes => 2,
            [first, second, ..] if first == quote && second == quote => 2,
            [first, ..] if first == quote => return at + 1,
            _ => 1,
        };
    }
}

/// The length of `$tag$…$tag$`, or 1 for the `$` of a parameter.
fn dollar_quoted(text: &[u8]) -> usize {
    let tag_end = 1 + span(&text[1..], is_word);
    if text.get(tag_end) != Some(&b'$') || text[1].is_ascii_digit() {
        return 1;
    }
    let (tag, body) = text.split_at(tag_end + 1);
    let mut windows = body.windows(tag.len());
    let end = windows.position(|window| window[0] == b'$' && window == tag);
    end.map_or(text.len(), |end| end + 2 * tag.len())
}
