//! A value that the source may or may not settle.

use std::fmt;

use crate::config::{Environment, Origin, Syntax, UnreadSource, convert, placeholders};

/// Why the source does not settle something.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unknown {
    /// A clause that can follow "because". It quotes no value that could be a secret.
    pub reason: String,
    /// How the value follows from the number of processors, if that is all that is missing, such as `cpus * 2`.
    pub formula: Option<String>,
}

impl Unknown {
    pub(crate) fn because(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            formula: None,
        }
    }
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl Environment {
    /// A key that takes an `int`. `accept` gives what is made of the number, or `None` if it is refused.
    pub fn number<T>(
        &self,
        key: &str,
        default: T,
        accept: impl Fn(i32) -> Option<T>,
    ) -> Sourced<T> {
        if let Some((why, unread)) = self.why_unsettled().zip(self.unread_source()) {
            return Sourced::unknown(&why, unread.origin.clone());
        }
        let Some(property) = self.get(key) else {
            return Sourced::by_default(default);
        };
        let value = match placeholders::resolve(&property, self) {
            Ok(resolved) => convert::integer(&resolved.text, Syntax::Text)
                .and_then(accept)
                .ok_or("is no number that it can be"),
            Err(_) => Err("has a placeholder with no value"),
        };
        Sourced {
            value: value.map_err(|cause| Unknown::because(format!("{key} {cause}"))),
            origin: property.origin,
        }
    }

    /// Why no configured value can be relied on, if none can.
    pub fn why_unsettled(&self) -> Option<Unknown> {
        let UnreadSource { name, .. } = self.unread_source()?;
        Some(Unknown::because(format!(
            "it can be set by {name}, which cannot be read here"
        )))
    }
}

/// A value, or why it is not known.
pub type Settled<T> = Result<T, Unknown>;

/// A value with the place that sets it.
#[derive(Debug, Clone, PartialEq)]
pub struct Sourced<T> {
    /// The value, if the source settles it.
    pub value: Settled<T>,
    /// The key that it was read from or, failing that, the code that sets it.
    pub origin: Origin,
}

impl<T> Sourced<T> {
    pub(crate) fn unknown(why: &Unknown, origin: Origin) -> Self {
        Self {
            value: Err(why.clone()),
            origin,
        }
    }

    pub(crate) fn by_default(value: T) -> Self {
        Self {
            value: Ok(value),
            origin: Origin::Default,
        }
    }
}

impl<T: Copy> Sourced<T> {
    /// The value, without the reason for its absence.
    pub fn known(&self) -> Option<T> {
        self.value.as_ref().ok().copied()
    }
}
