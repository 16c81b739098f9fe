//! The version of Spring Boot or of Spring Framework.

use std::fmt;
use std::str::FromStr;

/// A release's number. A qualifier such as `.RELEASE` or `-M1` is dropped, and a missing part is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The 3 of 3.5.6.
    pub major: u32,
    /// The 5 of 3.5.6.
    pub minor: u32,
    /// The 6 of 3.5.6.
    pub patch: u32,
}

impl Version {
    /// The version `major.minor.patch`.
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self {
            major,
            minor,
            patch,
        }
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let invalid = || {
            format!(
                "{} is not a version such as 3.5 or 2.7.18",
                crate::input::quote(text)
            )
        };
        let release = text.trim().split('-').next().unwrap_or_default();
        let mut numbers = [0; 3];
        for (number, part) in numbers.iter_mut().zip(release.split('.')) {
            *number = part.parse().map_err(|_| invalid())?;
        }
        Ok(Self::new(numbers[0], numbers[1], numbers[2]))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

/// The version that all of `texts` name, if there are any and they agree.
pub(super) fn agreed<'a>(texts: impl IntoIterator<Item = &'a str>) -> Option<Version> {
    let mut versions = texts.into_iter().map(|text| text.parse().ok());
    let first = versions.next()?;
    versions.all(|other| other == first).then_some(first)?
}

/// The 8 of `1.8` or `JavaVersion.VERSION_1_8`, and the 21 of `21`.
pub(super) fn java_release(text: &str) -> Option<u32> {
    let text = text.rsplit("VERSION_").next()?;
    text.split(['.', '_'])
        .find(|part| *part != "1")?
        .parse()
        .ok()
}
