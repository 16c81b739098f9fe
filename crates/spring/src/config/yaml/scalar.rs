//! What an unquoted value means in YAML 1.1, the version that Boot's parser follows.

use crate::config::convert::{digits, split_sign};
use crate::config::property::{Property, Syntax};

/// A property's value as Boot's converters get it: unquoted in YAML, `on` is `true` and `010` is `8`.
pub fn normalized_value(property: &Property) -> String {
    let text = &*property.value;
    match text {
        _ if property.syntax == Syntax::Text => text.into(),
        "~" | "null" | "Null" | "NULL" => String::new(),
        "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "True" | "TRUE" => "true".into(),
        "no" | "No" | "NO" | "off" | "Off" | "OFF" | "False" | "FALSE" => "false".into(),
        _ => yaml_integer(text).map_or_else(|| text.into(), |number| number.to_string()),
    }
}

/// `1_000`, `0x10`, `0b11`, octal `010`, and base-60 `1:30`.
fn yaml_integer(text: &str) -> Option<i128> {
    let (sign, text) = split_sign(text);
    let text = Some(text)
        .filter(|text| text.starts_with(|c: char| c.is_ascii_digit()))?
        .replace('_', "");
    let magnitude = match text.as_bytes() {
        [b'0', b'x', ..] => digits(&text[2..], 16),
        [b'0', b'b', ..] => digits(&text[2..], 2),
        [b'0', ..] => digits(&text, 8),
        _ => text.split(':').try_fold(0i128, |sum, part| {
            sum.checked_mul(60)?
                .checked_add(digits(part, 10).filter(|part| sum == 0 || *part < 60)?)
        }),
    };
    Some(sign * magnitude?)
}
