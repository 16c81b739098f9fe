//! The command line.

use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use bounded_executor::{Builder, Capacity, Policy};
use clap::{Args, Parser, Subcommand};

use crate::database::Choice;

const EXAMPLES: &str = "\
Examples:
  chapter31                        the chapter's 13 checks
  chapter31 --queue 0              the same, on a pool with no queue

Exit codes: 0 every check held; 1 a check failed; 2 bad usage, bad input or no usable database.";

/// Proves how asynchronous work is submitted, run and seen to fail.
///
/// With no command, runs the 13 checks of "Spring in depth, chapter 31".
#[derive(Debug, Parser)]
#[command(version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Runs chosen experiments
    #[command(after_help = "Example:\n  chapter31 run saturation --policy caller-runs")]
    Run {
        /// Experiments, as `list` names them
        #[arg(
            value_name = "NAME",
            required_unless_present = "all",
            conflicts_with = "all"
        )]
        names: Vec<String>,
        /// Run every experiment
        #[arg(long)]
        all: bool,
    },
    /// Lists the experiments
    #[command(after_help = "Example:\n  chapter31 list")]
    List,
    /// Plays pool scripts on the real executor, and checks their predictions
    #[command(
        after_help = "Example:\n  chapter31 play - <<'END'\n  pool core=1 max=1 queue=0\n  submit a\n  submit b => b rejected; threads=1 running=a queued=0\nEND"
    )]
    Play {
        /// Scripts; - is standard input
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
    },
}

#[derive(Debug, Args)]
pub struct Options {
    /// embedded, docker, compose, or a connection string
    #[arg(
        long,
        global = true,
        env = "CHAPTER31_DATABASE",
        hide_env_values = true,
        default_value = "embedded"
    )]
    pub database: Choice,
    /// Run N times on one database, and count the outcomes
    #[arg(long, global = true, value_name = "N")]
    pub repeat: Option<NonZeroU32>,
    #[command(flatten)]
    pub pool: PoolOptions,
}

/// Changes to the chapter's `orders` pool.
#[derive(Debug, Args, Clone, Copy, Default, PartialEq, Eq)]
#[command(next_help_heading = "Pool")]
pub struct PoolOptions {
    /// Threads that start before anything queues [default: 1]
    #[arg(long, global = true, value_name = "N")]
    pub core: Option<usize>,
    /// Most threads, reached only while the queue is full [default: core]
    #[arg(long, global = true, value_name = "N")]
    pub max: Option<usize>,
    /// Queue slots [default: 1]
    #[arg(long, global = true, value_name = "N|unbounded")]
    pub queue: Option<Capacity>,
    /// When full: abort, caller-runs, discard or discard-oldest [default: abort]
    #[arg(long, global = true, value_name = "P")]
    pub policy: Option<Policy>,
}

impl PoolOptions {
    /// The chapter's pool, 1/1/1 with the abort policy, as these options change it.
    pub fn apply(self, pool: Builder) -> Builder {
        let core = self.core.unwrap_or(1);
        pool.core(core)
            .max(self.max.unwrap_or(core.max(1)))
            .queue(self.queue.unwrap_or(Capacity::Bounded(1)))
            .policy(self.policy.unwrap_or_default())
    }
}

impl Options {
    /// Options may stand anywhere on the line, so a command refuses those that it would ignore.
    pub fn allow_only(&self, command: &str, allowed: &[&str]) -> Result<()> {
        let PoolOptions {
            core,
            max,
            queue,
            policy,
        } = self.pool;
        let given = [
            ("repeat", self.repeat.is_some()),
            ("core", core.is_some()),
            ("max", max.is_some()),
            ("queue", queue.is_some()),
            ("policy", policy.is_some()),
        ];
        for (option, is_given) in given {
            ensure!(
                !is_given || allowed.contains(&option),
                "--{option} does not apply to `{command}`"
            );
        }
        Ok(())
    }
}

/// Hides any argument that may hold a password. A misplaced one gets quoted in usage errors.
pub fn without_secrets(message: &str) -> String {
    let arguments = std::env::args_os()
        .skip(1)
        .map(|argument| argument.to_string_lossy().into_owned());
    arguments.fold(message.to_owned(), |message, argument| {
        let value = argument
            .strip_prefix("--")
            .and_then(|option| option.split_once('='));
        let value = value.map_or(argument.as_str(), |(_, value)| value);
        let has_credentials = value.contains("://") && value.contains('@');
        if has_credentials || value.to_lowercase().contains("password=") {
            message.replace(value, "<connection string>")
        } else {
            message
        }
    })
}
