//! A count that may have no limit.

use std::fmt;

/// Java's largest `int`, which Boot uses for "no limit".
const JAVA_UNBOUNDED: i32 = i32::MAX;

/// A limit on a count, such as of threads or of queued tasks.
///
/// It displays as the number or `unbounded`. The alternate form, `{:#}`, is for a value of Boot's,
/// and shows the number that stands for no limit there. It serializes as the number or null.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(untagged)]
pub enum Limit<T> {
    /// This many. A setting keeps the number that was written, even a negative one.
    AtMost(T),
    /// No limit. It compares as greater than any number.
    Unbounded,
}

impl Limit<i32> {
    /// Reads 2147483647 as no limit, as Boot does.
    pub fn from_java_int(number: i32) -> Self {
        match number {
            JAVA_UNBOUNDED => Self::Unbounded,
            _ => Self::AtMost(number),
        }
    }

    /// The number that Boot binds.
    pub fn to_java_int(self) -> i32 {
        match self {
            Self::AtMost(number) => number,
            Self::Unbounded => JAVA_UNBOUNDED,
        }
    }
}

impl<T: fmt::Display> fmt::Display for Limit<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtMost(number) => number.fmt(f),
            Self::Unbounded if f.alternate() => write!(f, "{JAVA_UNBOUNDED} (no limit)"),
            Self::Unbounded => f.pad("unbounded"),
        }
    }
}
