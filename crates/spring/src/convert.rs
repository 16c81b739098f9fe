//! From text to Boot's types.

use super::source::{Form, Property};

const NANOS_IN_MS: i128 = 1_000_000;
pub const NANOS_IN_SECOND: i128 = 1000 * NANOS_IN_MS;

/// The text that Boot's converters get, after YAML 1.1 has had its say on an unquoted scalar.
pub fn as_text(property: &Property) -> String {
    let text = &*property.value;
    match text {
        _ if property.form == Form::Text => text.into(),
        "~" | "null" | "Null" | "NULL" => String::new(),
        "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "True" | "TRUE" => "true".into(),
        "no" | "No" | "NO" | "off" | "Off" | "OFF" | "False" | "FALSE" => "false".into(),
        _ => yaml_integer(text).map_or_else(|| text.into(), |number| number.to_string()),
    }
}

fn split_sign(text: &str) -> (i128, &str) {
    text.strip_prefix('-')
        .map_or((1, text.strip_prefix('+').unwrap_or(text)), |rest| {
            (-1, rest)
        })
}

/// Digits alone, within what a Java `long` holds.
fn digits(text: &str, radix: u32) -> Option<i128> {
    i64::from_str_radix(text, radix)
        .ok()
        .filter(|_| !text.starts_with(['+', '-']))
        .map(i128::from)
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

pub fn integer(text: &str, form: Form) -> Option<i32> {
    let text = text.replace(|c: char| c.is_whitespace() && c != '\u{a0}', "");
    let (sign, magnitude) = split_sign(&text);
    let number = match ["0x", "0X", "#"]
        .iter()
        .find_map(|prefix| magnitude.strip_prefix(prefix))
    {
        Some(hexadecimal) => digits(hexadecimal, 16),
        // YAML makes `4.0` a float, which Boot cuts down to an integer.
        None => digits(magnitude, 10).or_else(|| {
            let is_float =
                form == Form::Plain && magnitude.starts_with(|c: char| c.is_ascii_digit());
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

/// A `java.time.Duration`, which may be negative.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span {
    pub nanos: i128,
    pub has_unit: bool,
}

impl Span {
    pub fn millis(self) -> i128 {
        self.nanos / NANOS_IN_MS
    }
}

pub fn duration(text: &str) -> Option<Span> {
    let lower = text.to_ascii_lowercase();
    let (sign, rest) = split_sign(&lower);
    if let Some(iso) = rest.strip_prefix('p') {
        return Some(Span {
            nanos: sign * iso_nanos(iso)?,
            has_unit: true,
        });
    }
    let (number, unit) = rest.split_at(
        rest.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(rest.len()),
    );
    Some(Span {
        nanos: sign * digits(number, 10)? * unit_nanos(unit)?,
        has_unit: !unit.is_empty(),
    })
    .filter(|span| i64::try_from(span.millis()).is_ok())
}

fn unit_nanos(unit: &str) -> Option<i128> {
    Some(match unit {
        "ns" => 1,
        "us" => 1000,
        "ms" | "" => NANOS_IN_MS,
        "s" => NANOS_IN_SECOND,
        "m" => 60 * NANOS_IN_SECOND,
        "h" => 3600 * NANOS_IN_SECOND,
        "d" => 86_400 * NANOS_IN_SECOND,
        _ => return None,
    })
}

/// What follows the P of `P1DT2H3M4.5S`. Each part is optional, and may have a sign of its own.
fn iso_nanos(text: &str) -> Option<i128> {
    let (date, time) = text.split_once('t').unwrap_or((text, ""));
    if text.is_empty() || text.ends_with('t') {
        return None;
    }
    let mut nanos = 0;
    for (mut rest, units) in [(date, &["d"][..]), (time, &["h", "m", "s"])] {
        for unit in units {
            let Some((amount, after)) = rest.split_once(unit) else {
                continue;
            };
            let (sign, amount) = split_sign(amount);
            let (whole, fraction) = amount
                .split_once(['.', ','])
                .filter(|_| *unit == "s")
                .unwrap_or((amount, ""));
            let fraction =
                digits(&format!("{fraction:0<9}"), 10).filter(|_| fraction.len() <= 9)?;
            nanos += sign * (digits(whole, 10)? * unit_nanos(unit)? + fraction);
            rest = after;
        }
        rest.is_empty().then_some(())?;
    }
    i64::try_from(nanos / NANOS_IN_MS).ok().map(|_| nanos)
}
