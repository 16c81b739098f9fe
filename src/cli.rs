//! The command line.

use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use bounded_executor::{Builder, Capacity, Policy};
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};

use crate::database::Choice;
use crate::load::LoadOptions;
use crate::report::PageFile;

const EXAMPLES: &str = "\
Examples:
  chapter31                        the chapter's 13 checks
  chapter31 --queue 0              the same, on a pool with no queue
  chapter31 --html report.html     the same, with a page of timelines

Logs go to standard error; RUST_LOG=debug shows more.
Exit codes: 0 every check held; 1 a check failed; 2 bad usage, bad input or no usable database.";

const LOAD_EXAMPLES: &str = "\
Examples:
  chapter31 load --core 4 --queue 0 --rate 200 --work sleep:20ms --for 10s
  chapter31 load --config application.yml --rate 200,400,800,1600 --html knee.html
  chapter31 load --core 16 --queue 100 --work db:5ms --connections 4 --rate 600";

/// Proves how asynchronous work is submitted, run and seen to fail.
///
/// With no command, runs the 13 checks of "Spring in depth, chapter 31".
#[derive(Debug, Parser)]
#[command(version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// The command as it is spelt on the line.
    #[arg(skip)]
    pub name: Option<String>,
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
    /// Says what an experiment claims, why that holds, and what Spring does
    #[command(after_help = "Example:\n  chapter31 explain saturation")]
    Explain {
        /// Experiments, as `list` names them
        #[arg(value_name = "NAME", required_unless_present = "markdown")]
        names: Vec<String>,
        /// Write the manual's page
        #[arg(long, hide = true)]
        markdown: bool,
    },
    /// Breaks each mechanism for real, and requires its check to fail
    #[command(after_help = "Example:\n  chapter31 controls saturation")]
    Controls {
        /// Experiments [default: all]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
        /// As `run` takes it
        #[arg(long, hide = true, conflicts_with = "names")]
        all: bool,
    },
    /// The relay process that the `outbox` experiment kills
    #[command(hide = true)]
    DoomedRelay,
    /// Plays pool scripts on the real executor, and checks their predictions
    #[command(
        after_help = "Example:\n  chapter31 play - <<'END'\n  pool core=1 max=1 queue=0\n  submit a\n  submit b => b rejected; threads=1 running=a queued=0\nEND"
    )]
    Play {
        /// Scripts; - is standard input
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
    },
    /// Reads Spring Boot configuration, and shows what that pool will do
    #[command(
        after_help = "Example:\n  chapter31 inspect src/main/resources/application.yml --profile prod"
    )]
    Inspect {
        /// .yml, .yaml or .properties files; later ones override earlier ones
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
        /// Activate a Spring profile
        #[arg(long, value_name = "NAME", value_delimiter = ',')]
        profile: Vec<String>,
    },
    /// Offers a pool open-loop traffic, and measures it
    #[command(after_help = LOAD_EXAMPLES)]
    Load(LoadOptions),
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
    /// What standard output carries
    #[arg(long, global = true, default_value = "text")]
    pub format: Format,
    /// Also write a self-contained page with the pictures
    #[arg(long, global = true, value_name = "FILE")]
    pub html: Option<PathBuf>,
    #[command(flatten)]
    pub pool: PoolOptions,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Junit,
}

/// Changes to the chapter's `orders` pool, or to the pool under `load`.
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
        // With no max of its own, a builder's max follows its core.
        self.overlay(pool.core(1).queue(1))
    }

    /// A configured pool, with only the given options changed.
    pub fn overlay(self, mut pool: Builder) -> Builder {
        pool = self.core.into_iter().fold(pool, Builder::core);
        pool = self.max.into_iter().fold(pool, Builder::max);
        pool = self.queue.into_iter().fold(pool, Builder::queue);
        self.policy.into_iter().fold(pool, Builder::policy)
    }
}

/// Whether a command has a use for one of the global options.
fn takes(command: &str, option: &str) -> bool {
    match command {
        "run" => true,
        "load" => option != "repeat",
        "controls" => ["database", "repeat", "format", "html"].contains(&option),
        "play" => ["format", "html"].contains(&option),
        "inspect" => option == "format",
        _ => false,
    }
}

impl Cli {
    /// Parses the process's arguments. A command's help leaves out the options that it has no use for.
    pub fn read() -> Result<Self, clap::Error> {
        let cli = Self::command();
        let global = Vec::from_iter(cli.get_arguments().cloned());
        let cli = cli.mut_subcommands(|command| {
            let name = command.get_name().to_owned();
            let foreign = global
                .iter()
                .filter(|option| !takes(&name, option.get_id().as_str()));
            command.args(foreign.map(|option| option.clone().hide(true)))
        });
        let matches = cli.try_get_matches()?;
        Ok(Self {
            name: matches.subcommand_name().map(String::from),
            ..Self::from_arg_matches(&matches)?
        })
    }
}

impl Options {
    /// The format of a command that makes no checks.
    pub fn text_or_json(&self, command: &str) -> Result<Format> {
        ensure!(
            self.format != Format::Junit,
            "--format junit is for checks only; `{command}` takes text or json"
        );
        Ok(self.format)
    }

    /// Where the page goes, if one is wanted. Ask before the work starts.
    pub fn page(&self, inputs: &[PathBuf]) -> Result<Option<PageFile<'_>>> {
        self.html
            .as_deref()
            .map(|path| PageFile::check(path, inputs))
            .transpose()
    }

    /// Options may stand anywhere on the line, so a command refuses those that it would ignore.
    pub fn refuse_foreign(&self, command: &str) -> Result<()> {
        let PoolOptions {
            core,
            max,
            queue,
            policy,
        } = self.pool;
        let given = [
            ("repeat", self.repeat.is_some()),
            ("format", self.format != Format::Text),
            ("html", self.html.is_some()),
            ("core", core.is_some()),
            ("max", max.is_some()),
            ("queue", queue.is_some()),
            ("policy", policy.is_some()),
        ];
        for (option, is_given) in given {
            ensure!(
                !is_given || takes(command, option),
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
