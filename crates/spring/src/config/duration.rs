//! Durations, in Boot's short form (`30s`) and in ISO-8601 (`PT30S`).

use super::convert::{digits, split_sign};

const NANOS_PER_MILLI: i128 = 1_000_000;
const NANOS_PER_SECOND: i128 = 1000 * NANOS_PER_MILLI;

/// A `java.time.Duration`, which may be negative.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct JavaDuration {
    /// Its length.
    pub nanos: i128,
    /// Whether it was written with a unit. Boot reads a bare number as milliseconds.
    pub has_unit: bool,
}

impl JavaDuration {
    pub(crate) const ONE_MINUTE: Self = Self {
        nanos: 60 * NANOS_PER_SECOND,
        has_unit: true,
    };

    /// Whole milliseconds, rounded towards zero.
    pub fn millis(self) -> i128 {
        self.nanos / NANOS_PER_MILLI
    }

    /// Whole seconds, rounded down, as Java's `getSeconds` gives them.
    pub fn seconds(self) -> i128 {
        self.nanos.div_euclid(NANOS_PER_SECOND)
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let lower = text.to_ascii_lowercase();
        let (sign, rest) = split_sign(&lower);
        if let Some(iso) = rest.strip_prefix('p') {
            return Some(Self {
                nanos: sign * iso_nanos(iso)?,
                has_unit: true,
            });
        }
        let (number, unit) = rest.split_at(
            rest.find(|c: char| !c.is_ascii_digit())
                .unwrap_or(rest.len()),
        );
        Some(Self {
            nanos: sign * digits(number, 10)? * unit_nanos(unit)?,
            has_unit: !unit.is_empty(),
        })
        .filter(|duration| i64::try_from(duration.millis()).is_ok())
    }
}

fn unit_nanos(unit: &str) -> Option<i128> {
    Some(match unit {
        "ns" => 1,
        "us" => 1000,
        "ms" | "" => NANOS_PER_MILLI,
        "s" => NANOS_PER_SECOND,
        "m" => 60 * NANOS_PER_SECOND,
        "h" => 3600 * NANOS_PER_SECOND,
        "d" => 86_400 * NANOS_PER_SECOND,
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
    i64::try_from(nanos / NANOS_PER_MILLI).ok().map(|_| nanos)
}
