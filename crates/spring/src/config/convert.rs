//! From text to Boot's numbers and flags. `None` means that Boot refuses the text.

use super::property::Syntax;

/// A Java `int`, in decimal or hexadecimal. Boot removes any white space in it first.
pub fn integer(text: &str, syntax: Syntax) -> Option<i32> {
    let text = text.replace(|c: char| c.is_whitespace() && c != '\u{a0}', "");
    let (sign, magnitude) = split_sign(&text);
    let number = match ["0x", "0X", "#"]
        .iter()
        .find_map(|prefix| magnitude.strip_prefix(prefix))
    {
        Some(hexadecimal) => digits(hexadecimal, 16),
        // YAML makes `4.0` a float, which Boot cuts down to an integer.
        None => digits(magnitude, 10).or_else(|| {
            let is_float = syntax == Syntax::UnquotedYaml
                && magnitude.starts_with(|c: char| c.is_ascii_digit());
            magnitude
                .parse::<f64>()
                .ok()
                .filter(|_| is_float)
                .map(|float| float as i128)
        }),
    };
    i32::try_from(sign * number?).ok()
}

pub fn boolean(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "true" | "on" | "yes" | "1" => Some(true),
        "false" | "off" | "no" | "0" => Some(false),
        _ => None,
    }
}

/// The sign, as 1 or -1, and the text after it.
pub(super) fn split_sign(text: &str) -> (i128, &str) {
    text.strip_prefix('-')
        .map_or((1, text.strip_prefix('+').unwrap_or(text)), |rest| {
            (-1, rest)
        })
}

/// A number with no sign that fits in a Java `long`.
pub(super) fn digits(text: &str, radix: u32) -> Option<i128> {
    i64::from_str_radix(text, radix)
        .ok()
        .filter(|_| !text.starts_with(['+', '-']))
        .map(i128::from)
}
