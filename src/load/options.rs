//! The options of `load`, and their limits.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use humantime::format_duration;

use super::Work;
use crate::database::DatabaseOption;
use crate::ui::options::{FormatOption, HtmlOption, PoolOptions};

pub const MAX_DURATION: Duration = Duration::from_secs(24 * 60 * 60);
const MIN_RATE: f64 = 0.001;
const MAX_RATE: f64 = 10_000_000.0;
const DEFAULT_CONNECTIONS: u16 = 10;

#[derive(Debug, Args)]
pub struct LoadOptions {
    /// Mean arrivals a second; a list is a sweep, with a fresh pool for each rate
    #[arg(
        long = "rate",
        value_name = "N,...",
        value_delimiter = ',',
        default_value = "100",
        value_parser = rate,
        allow_hyphen_values = true
    )]
    pub rates: Vec<f64>,
    /// How long to offer each rate
    #[arg(long = "for", value_name = "D", default_value = "10s", value_parser = window, allow_hyphen_values = true)]
    pub window: Duration,
    /// What each task does: sleep:D, cpu:D, or db:D inside a transaction
    #[arg(long, value_name = "KIND:D", default_value = "sleep:10ms")]
    pub work: Work,
    /// How long the backlog may take after that, before it is abandoned
    #[arg(long, value_name = "D", default_value = "5s", value_parser = duration, allow_hyphen_values = true)]
    pub drain: Duration,
    /// Connections that db: work shares [default: 10]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000), allow_negative_numbers = true)]
    connections: Option<u16>,
    /// The same seed gives the same arrivals
    #[arg(
        long,
        value_name = "N",
        default_value_t = 31,
        allow_negative_numbers = true
    )]
    pub seed: u64,
    /// Take the pool from Spring Boot configuration; later files, then the pool options, override it
    #[arg(long, value_name = "FILE")]
    pub config: Vec<PathBuf>,
    /// Activate a Spring profile
    #[arg(long, value_name = "NAME", value_delimiter = ',', requires = "config")]
    pub profile: Vec<String>,
    #[command(flatten)]
    pub database: DatabaseOption,
    #[command(flatten)]
    pub format: FormatOption,
    #[command(flatten)]
    pub html: HtmlOption,
    #[command(flatten)]
    pub pool: PoolOptions,
}

impl LoadOptions {
    /// How many connections the work needs, if it needs a database.
    pub fn connections(&self) -> Result<Option<usize>> {
        match (self.work, self.connections) {
            (Work::Db(_), given) => Ok(Some(given.unwrap_or(DEFAULT_CONNECTIONS).into())),
            (_, None) => Ok(None),
            (work, Some(_)) => bail!("--connections applies to db: work, and the work is {work}"),
        }
    }
}

fn rate(text: &str) -> Result<f64> {
    let rate = text.trim().parse().ok();
    rate.filter(|rate| (MIN_RATE..=MAX_RATE).contains(rate))
        .with_context(|| {
            format!("a rate is a number from {MIN_RATE} to {MAX_RATE}, and commas separate rates")
        })
}

fn duration(text: &str) -> Result<Duration> {
    ensure!(!text.starts_with('-'), "a duration cannot be negative");
    let duration = humantime::parse_duration(text)
        .map_err(|error| anyhow!("{error}; a duration looks like 0, 250us, 20ms or 10s"))?;
    ensure!(duration <= MAX_DURATION, "a duration is at most 24h");
    Ok(duration)
}

fn window(text: &str) -> Result<Duration> {
    let window = duration(text)?;
    ensure!(
        window >= Duration::from_millis(1),
        "a run lasts at least 1ms"
    );
    Ok(window)
}

impl FromStr for Work {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once(':') {
            Some(("sleep", length)) => duration(length).map(Self::Sleep),
            Some(("cpu", length)) => duration(length).map(Self::Cpu),
            Some(("db", length)) => duration(length).map(Self::Db),
            _ => bail!("work is sleep:D, cpu:D or db:D, such as sleep:20ms"),
        }
    }
}

impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, length) = match *self {
            Self::Sleep(length) => ("sleep", length),
            Self::Cpu(length) => ("cpu", length),
            Self::Db(length) => ("db", length),
        };
        write!(f, "{kind}:{}", format_duration(length))
    }
}
