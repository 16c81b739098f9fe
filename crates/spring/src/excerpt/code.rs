//! Masks Java and Kotlin.

use super::masked::{Masked, is_bare, split_after};
use crate::source::Language;

/// What stands before a literal that names a bean, and so is shown.
const QUALIFIER_STARTS: [&str; 5] = [
    "@Async(",
    "@Async(value=",
    "@Bean(",
    "@Bean(name=",
    "@Bean(value=",
];

pub fn mask(text: &str, language: Language, masked: &mut Masked) {
    let mut rest = text;
    while let Some(start) = rest.find(['/', '"', '\'', '`', '\\']) {
        let (code, from_start) = rest.split_at(start);
        masked.keep(code);
        let (token, length) = token(from_start, dollars_at_end(code), language);
        let (piece, after) = from_start.split_at(length);
        match token {
            Token::Code => masked.keep(piece),
            Token::Comment => masked.comment(piece),
            Token::Escape => masked.hide(piece),
            Token::Literal(quote) => {
                let content = &piece[quote.len()..];
                let content = content.strip_suffix(quote).unwrap_or(content);
                let is_shown = is_bare(content) && ends_in_qualifier_start(masked.current_line());
                masked.keep(quote);
                if is_shown {
                    masked.keep(content);
                } else {
                    masked.hide(content);
                }
                masked.keep(quote);
            }
        }
        rest = after;
    }
    masked.keep(rest);
}

fn ends_in_qualifier_start(line: &str) -> bool {
    QUALIFIER_STARTS.iter().any(|start| {
        let written = line.chars().rev().filter(|it| !it.is_whitespace());
        written.take(start.len()).eq(start.chars().rev())
    })
}

enum Token {
    Code,
    Comment,
    /// The rest of a line from a `\u` escape in code, which Java may read as a quote.
    Escape,
    /// With the quote that opens it.
    Literal(&'static str),
}

/// What `text` starts with, and its length. `dollars` is the number of `$` just before it.
fn token(text: &str, dollars: usize, language: Language) -> (Token, usize) {
    if let Some(literal) = Literal::opening(text, dollars) {
        let length = literal_length(text, literal, language);
        return (Token::Literal(literal.quote), length);
    }
    plain_token(text, language)
}

/// Like [`token`], for anything but a literal.
fn plain_token(text: &str, language: Language) -> (Token, usize) {
    match text.as_bytes() {
        [b'/', b'/', ..] => (Token::Comment, line_length(text)),
        [b'/', b'*', ..] => (Token::Comment, block_comment_length(text, language)),
        [b'\\', ..] => (Token::Escape, line_length(text)),
        // A Kotlin name in backticks may have a quote in it.
        [b'`', ..] => {
            let end = text[1..].find(['`', '\n']);
            (Token::Code, end.map_or(text.len(), |end| end + 2))
        }
        _ => (Token::Code, text.ceil_char_boundary(1)),
    }
}

fn line_length(text: &str) -> usize {
    text.find('\n').unwrap_or(text.len())
}

/// Java reads `\u0022` as a quote even in a literal, so the rest of that line cannot be trusted.
fn starts_with_escaped_delimiter(text: &str) -> bool {
    let digits = text
        .strip_prefix("\\u")
        .and_then(|it| it.trim_start_matches('u').get(..4));
    matches!(digits, Some("0022" | "0027" | "005c" | "005C"))
}

fn block_comment_length(text: &str, language: Language) -> usize {
    if language == Language::Java {
        return split_after(text, 2, "*/").0.len();
    }
    // Kotlin's comments nest.
    let (mut at, mut depth) = (2, 1);
    while depth > 0 && at < text.len() {
        match text.as_bytes()[at..] {
            [b'/', b'*', ..] => (at, depth) = (at + 2, depth + 1),
            [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
            _ => at += 1,
        }
    }
    at
}

#[derive(Clone, Copy)]
struct Literal {
    quote: &'static str,
    /// How many `$` open a template in it. Kotlin's `$$"…"` asks for two.
    dollars: usize,
}

impl Literal {
    fn opening(text: &str, dollars: usize) -> Option<Self> {
        let mut quotes = ["\"\"\"", "\"", "'"].into_iter();
        Some(Self {
            quote: quotes.find(|quote| text.starts_with(quote))?,
            dollars: dollars.max(1),
        })
    }
}

fn dollars_at_end(text: &str) -> usize {
    text.len() - text.trim_end_matches('$').len()
}

/// The length of the literal that `text` starts with. A Kotlin template in it can hold any code,
/// with more literals.
fn literal_length(text: &str, outermost: Literal, language: Language) -> usize {
    let is_kotlin = language == Language::Kotlin;
    // What is open: a literal, or `None` for a brace in a template.
    let mut open = vec![Some(outermost)];
    let mut at = outermost.quote.len();
    // Where the last escape ended, since an escaped `$` opens no template.
    let mut unescaped = at;
    while let Some(&innermost) = open.last()
        && at < text.len()
    {
        let rest = &text[at..];
        let dollars = || dollars_at_end(&text[unescaped..at]);
        let mut length = rest.ceil_char_boundary(1);
        match (innermost, rest.as_bytes()[0]) {
            (None, b'{') => open.push(None),
            (None, b'}') => drop(open.pop()),
            (None, b'"' | b'\'') => {
                let literal = Literal::opening(rest, dollars());
                length = literal.map_or(1, |literal| literal.quote.len());
                open.push(literal);
            }
            (None, _) => length = plain_token(rest, language).1,
            (
                Some(Literal {
                    quote,
                    dollars: needed,
                }),
                byte,
            ) => {
                let is_multi_line = quote.len() > 1;
                let is_raw = is_multi_line && is_kotlin;
                if rest.starts_with(quote) {
                    // A raw string may end in quotes of its own.
                    let quotes = rest.len() - rest.trim_start_matches('"').len();
                    length = if is_raw { quotes } else { quote.len() };
                    open.pop();
                } else if byte == b'\n' && !is_multi_line {
                    // If it ran on, the next literal's text would be taken for code.
                    length = 0;
                    open.pop();
                } else if !is_kotlin && starts_with_escaped_delimiter(rest) {
                    length = line_length(rest);
                } else if byte == b'\\' && !is_raw {
                    length = rest.ceil_char_boundary(2);
                    unescaped = at + length;
                } else if byte == b'{' && is_kotlin && dollars() >= needed {
                    open.push(None);
                }
            }
        }
        at += length;
    }
    at
}
