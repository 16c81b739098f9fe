//! An executor's settings as a configuration file or the environment gives them.

use std::fmt::{self, Display};
use std::time::Duration;

use serde::de::{self, Deserialize, Deserializer, Visitor};

use super::Builder;
use crate::pool::{Capacity, Policy};

/// Settings to deserialize with serde and pass to [`Builder::settings`].
///
/// Each key is the [`Builder`] method of that name, written with `_` or `-`. All are optional, and
/// an unknown one is an error. Any value may be a string, as the environment's are.
///
/// | Keys | Value |
/// | --- | --- |
/// | `threads`, `core`, `max` | a number; `core` and `max` override `threads` |
/// | `queue` | a number, or `"unbounded"` |
/// | `policy` | `"abort"`, `"caller-runs"`, `"discard"` or `"discard-oldest"` |
/// | `keep_alive`, `exit_timeout` | a duration with its unit: `"60s"`, `"500ms"`, `"1h 30m"` |
/// | `core_timeout` | `true` or `false` |
/// | `thread_prefix` | text |
/// | `stack_size` | a number of bytes |
/// | `thread_per_task` | the limit |
///
/// ```
/// use bounded_executor::{Executor, Settings};
///
/// let settings: Settings = toml::from_str("core = 2\nmax = 8\nkeep-alive = '30s'")?;
/// let pool = Executor::builder("mail").queue(100).settings(&settings).build()?;
/// assert_eq!(pool.snapshot().max, 8);
/// # Ok::<(), anyhow::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "Written")]
pub struct Settings {
    core: Option<usize>,
    max: Option<usize>,
    queue: Option<Capacity>,
    policy: Option<Policy>,
    keep_alive: Option<Duration>,
    core_timeout: Option<bool>,
    thread_prefix: Option<String>,
    stack_size: Option<usize>,
    exit_timeout: Option<Duration>,
    thread_per_task: Option<usize>,
}

impl Builder {
    /// Applies the settings that are present, and leaves the others as they were. Those that
    /// contradict each other fail in [`build`](Self::build).
    pub fn settings(self, settings: &Settings) -> Self {
        self.set(settings.core, Self::core)
            .set(settings.max, Self::max)
            .set(settings.queue, Self::queue)
            .set(settings.policy, Self::policy)
            .set(settings.keep_alive, Self::keep_alive)
            .set(settings.core_timeout, Self::core_timeout)
            .set(settings.thread_prefix.as_ref(), Self::thread_prefix)
            .set(settings.stack_size, Self::stack_size)
            .set(settings.exit_timeout, Self::exit_timeout)
            .set(settings.thread_per_task, Self::thread_per_task)
    }

    fn set<T>(self, value: Option<T>, setter: fn(Self, T) -> Self) -> Self {
        value.into_iter().fold(self, setter)
    }
}

/// The values before parsing. They are parsed in a second step so that an error can name its key,
/// which not every format does.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of executor settings")]
struct Written {
    threads: Option<Text>,
    core: Option<Text>,
    max: Option<Text>,
    queue: Option<Text>,
    policy: Option<Text>,
    #[serde(alias = "keep-alive")]
    keep_alive: Option<Text>,
    #[serde(alias = "core-timeout")]
    core_timeout: Option<Text>,
    #[serde(alias = "thread-prefix")]
    thread_prefix: Option<Text>,
    #[serde(alias = "stack-size")]
    stack_size: Option<Text>,
    #[serde(alias = "exit-timeout")]
    exit_timeout: Option<Text>,
    #[serde(alias = "thread-per-task")]
    thread_per_task: Option<Text>,
}

impl TryFrom<Written> for Settings {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let threads = parse("threads", written.threads, number)?;
        Ok(Self {
            core: parse("core", written.core, number)?.or(threads),
            max: parse("max", written.max, number)?.or(threads),
            queue: parse("queue", written.queue, str::parse)?,
            policy: parse("policy", written.policy, str::parse)?,
            keep_alive: parse("keep_alive", written.keep_alive, duration)?,
            core_timeout: parse("core_timeout", written.core_timeout, str::parse)?,
            thread_prefix: written.thread_prefix.map(|text| text.0),
            stack_size: parse("stack_size", written.stack_size, number)?,
            exit_timeout: parse("exit_timeout", written.exit_timeout, duration)?,
            thread_per_task: parse("thread_per_task", written.thread_per_task, number)?,
        })
    }
}

fn parse<T, E: Display>(
    key: &str,
    text: Option<Text>,
    parser: fn(&str) -> Result<T, E>,
) -> Result<Option<T>, String> {
    let parsed = text.map(|text| parser(text.0.trim())).transpose();
    parsed.map_err(|error| format!("{key}: {error}"))
}

fn number(text: &str) -> Result<usize, String> {
    let invalid = |_| {
        format!(
            "invalid number {text:?}: use a whole number from 0 to {}",
            usize::MAX
        )
    };
    text.parse().map_err(invalid)
}

fn duration(text: &str) -> Result<Duration, String> {
    humantime::parse_duration(text).map_err(|error| format!("invalid duration {text:?}: {error}"))
}

/// A string, number or boolean, as text.
struct Text(String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextVisitor).map(Self)
    }
}

struct TextVisitor;

impl Visitor<'_> for TextVisitor {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string, a number or a boolean")
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<String, E> {
        Ok(value.into())
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<String, E> {
        Ok(value.to_string())
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<String, E> {
        Ok(value.to_string())
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<String, E> {
        Ok(value.to_string())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<String, E> {
        Ok(value.to_string())
    }
}
