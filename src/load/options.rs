//! The options of `load`. Those of the traffic are `size`'s too.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use bounded_executor::{Capacity, Policy};
use clap::{Args, value_parser};
use spring_reader::Version;

use super::goal::Goal;
use super::{Threads, Traffic, Work, values};
use crate::database::DatabaseOption;
use crate::ui::options::{FormatOption, HtmlOption};

/// Those of Tomcat and Hikari.
pub const DEFAULT_CALLERS: usize = 200;
pub const DEFAULT_CONNECTIONS: usize = 10;
pub const DEFAULT_CONNECTION_TIMEOUT: Duration = Duration::from_secs(30);
pub const MAX_CONNECTIONS: u16 = 1000;

#[derive(Debug, Args)]
pub struct LoadOptions {
    /// Mean arrivals a second; a list is a sweep, with a fresh pool for each run
    #[arg(long = "rate", value_name = "N,...", value_delimiter = ',', default_value = "100", value_parser = values::rate, allow_hyphen_values = true)]
    pub rates: Vec<f64>,
    /// Refuse a sweep that could take longer than this
    #[arg(long, value_name = "D", default_value = "1h", value_parser = values::long_duration, allow_hyphen_values = true)]
    pub time_limit: Duration,
    #[command(flatten)]
    pub database: DatabaseOption,
    #[command(flatten)]
    pub format: FormatOption,
    #[command(flatten)]
    pub html: HtmlOption,
    #[command(flatten)]
    pub traffic: TrafficOptions,
    #[command(flatten)]
    pub pool: PoolLists,
    #[command(flatten)]
    pub project: ProjectOptions,
    #[command(flatten)]
    pub goal: Goal,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Traffic")]
pub struct TrafficOptions {
    /// What each task does: sleep:D, cpu:D or db:D, or several with commas. For D, also exp:MEAN or p50=D:p99=D
    #[arg(long, value_name = "KIND:D,...", default_value = "sleep:10ms")]
    pub work: Work,
    /// How long to offer each rate
    #[arg(long = "for", value_name = "D", default_value = "10s", value_parser = values::window, allow_hyphen_values = true)]
    pub window: Duration,
    /// How long the backlog may take after that, before it is abandoned
    #[arg(long, value_name = "D", default_value = "5s", value_parser = values::duration, allow_hyphen_values = true)]
    pub drain: Duration,
    /// Requests arrive this many at a time, at the same mean rate
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=1_000_000), allow_negative_numbers = true)]
    pub burst: u32,
    /// Request threads; arrivals queue for one [default: 200]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=10_000), allow_negative_numbers = true)]
    pub callers: Option<u16>,
    /// Each request waits for its task's result
    #[arg(long)]
    pub caller_waits: bool,
    /// Each request holds a connection while it submits, and while it waits
    #[arg(long)]
    pub caller_in_transaction: bool,
    /// How long a request or a task waits for a connection [default: 30s]
    #[arg(long, value_name = "D", value_parser = values::connection_timeout, allow_hyphen_values = true)]
    pub connection_timeout: Option<Duration>,
    /// The same seed gives the same arrivals and lengths
    #[arg(
        long,
        value_name = "N",
        default_value_t = 31,
        allow_negative_numbers = true
    )]
    pub seed: u64,
}

/// The first four have the names and types of the options that can stand before a command.
#[derive(Debug, Args)]
#[command(next_help_heading = "Pool (a list is a sweep)")]
pub struct PoolLists {
    /// Threads that start before anything queues [default: 1]
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    pub core: Vec<usize>,
    /// Most threads, reached only while the queue is full [default: core]
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    pub max: Vec<usize>,
    /// Queue slots [default: 1]
    #[arg(long, value_name = "N|unbounded,...", value_delimiter = ',')]
    pub queue: Vec<Capacity>,
    /// When full: abort, caller-runs, discard or discard-oldest [default: abort]
    #[arg(long, value_name = "P")]
    pub policy: Option<Policy>,
    /// Connections that requests and tasks share [default: 10]
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = value_parser!(u16).range(1..=i64::from(MAX_CONNECTIONS)), allow_negative_numbers = true)]
    pub connections: Vec<u16>,
    /// What runs the tasks; with a thread for each, callers wait at --max [default: pool]
    #[arg(long, value_name = "KIND")]
    pub threads: Option<Threads>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "From a Spring project")]
pub struct ProjectOptions {
    /// Take the pool, Hikari's limits and Tomcat's threads from a project or its configuration files; options override them
    #[arg(long, value_name = "DIR|FILE")]
    pub config: Vec<PathBuf>,
    /// Which executor [default: the only one that methods run on]
    #[arg(long, value_name = "NAME", requires = "config")]
    pub executor: Option<String>,
    /// Which application, by the directory of its module
    #[arg(long, value_name = "NAME", requires = "config")]
    pub application: Option<String>,
    /// Activate a Spring profile
    #[arg(long, value_name = "NAME", value_delimiter = ',', requires = "config")]
    pub profile: Vec<String>,
    /// Apply the rules of this Spring Boot version
    #[arg(long, value_name = "VERSION", requires = "config")]
    pub boot: Option<Version>,
    /// What availableProcessors() returns where the application runs
    #[arg(long, value_name = "N", requires = "config")]
    pub cpus: Option<NonZeroU32>,
}

impl TrafficOptions {
    /// With the defaults for what is not given.
    pub fn traffic(&self) -> Traffic {
        Traffic {
            work: self.work.clone(),
            burst: self.burst as usize,
            seed: self.seed,
            window: self.window,
            drain: self.drain,
            callers: self.callers.map_or(DEFAULT_CALLERS, usize::from),
            has_virtual_callers: false,
            caller_waits: self.caller_waits,
            caller_in_transaction: self.caller_in_transaction,
            connection_timeout: self
                .connection_timeout
                .unwrap_or(DEFAULT_CONNECTION_TIMEOUT),
        }
    }
}
