//! The values of numbers and strings.

use std::iter::Peekable;
use std::str::Chars;

use crate::source::Expr;

/// `None` for a node that is no literal, or one whose value an [`Expr`] cannot hold.
pub fn value(kind: &str, text: &str) -> Option<Expr> {
    match kind {
        "true" | "false" => Some(Expr::Bool(kind == "true")),
        "null_literal" => Some(Expr::Null),
        "string_literal" => string(text).map(Expr::Text),
        "decimal_floating_point_literal" => {
            let digits = text.trim_end_matches(['f', 'F', 'd', 'D']).replace('_', "");
            match text.ends_with(['f', 'F']) {
                true => digits.parse::<f32>().ok().map(f64::from),
                false => digits.parse().ok(),
            }
            .map(Expr::Float)
        }
        _ if kind.ends_with("integer_literal") => integer(text).map(Expr::Int),
        _ => None,
    }
}

fn integer(text: &str) -> Option<i64> {
    let digits = text.trim_end_matches(['l', 'L']).replace('_', "");
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
        [b'0', b'b' | b'B', ..] => (2, &digits[2..]),
        [b'0', _, ..] => (8, &digits[1..]),
        _ => return digits.parse().ok(),
    };
    // These spell out the bits, so `0xFFFFFFFF` is -1.
    let bits = u64::from_str_radix(digits, radix).ok()?;
    match text.ends_with(['l', 'L']) {
        true => Some(bits.cast_signed()),
        false => Some(u32::try_from(bits).ok()?.cast_signed().into()),
    }
}

fn string(text: &str) -> Option<String> {
    match text.strip_prefix("\"\"\"") {
        Some(block) => {
            let (_, content) = block.strip_suffix("\"\"\"")?.split_once('\n')?;
            unescape(&without_margin(content))
        }
        None => unescape(text.strip_prefix('"')?.strip_suffix('"')?),
    }
}

/// Strips a text block's lines of the indentation that they share with its closing quotes.
fn without_margin(content: &str) -> String {
    let lines: Vec<_> = content.split('\n').collect();
    let significant = lines.iter().filter(|it| !it.trim_ascii().is_empty());
    let indentation = |line: &&str| line.len() - line.trim_ascii_start().len();
    let margin = significant
        .chain(lines.last())
        .map(indentation)
        .min()
        .unwrap_or(0);
    let stripped = lines
        .iter()
        .map(|it| it.get(margin..).unwrap_or_default().trim_ascii_end());
    stripped.collect::<Vec<_>>().join("\n")
}

fn unescape(text: &str) -> Option<String> {
    if !text.contains('\\') {
        return Some(text.into());
    }
    // Two `\u` escapes may be the halves of one character.
    let mut units = Vec::new();
    let mut rest = text.chars().peekable();
    while let Some(letter) = rest.next() {
        match letter {
            '\\' if rest.next_if_eq(&'\n').is_some() => {}
            '\\' => units.push(escape(&mut rest)?),
            _ => units.extend_from_slice(letter.encode_utf16(&mut [0; 2])),
        }
    }
    Some(String::from_utf16_lossy(&units))
}

fn escape(rest: &mut Peekable<Chars<'_>>) -> Option<u16> {
    let letter = match rest.next()? {
        'u' => return u16::from_str_radix(&String::from_iter(rest.take(4)), 16).ok(),
        first @ '0'..='7' => {
            let more = if first <= '3' { 2 } else { 1 };
            let mut digits = String::from(first);
            digits.extend((0..more).map_while(|_| rest.next_if(|it| it.is_digit(8))));
            return u16::from_str_radix(&digits, 8).ok();
        }
        'b' => '\u{8}',
        'f' => '\u{c}',
        'n' => '\n',
        'r' => '\r',
        's' => ' ',
        't' => '\t',
        same @ ('"' | '\'' | '\\') => same,
        _ => return None,
    };
    Some(letter as u16)
}
