//! The command line: the list of commands, and the call that each one leads to.
//!
//! A command's options are a struct in that command's own folder. `parse` lets the common options
//! also stand before the command's name, and `secrets` hides passwords in error messages.

mod parse;
mod secrets;

use anyhow::Result;
use clap::{Parser, Subcommand};

pub use parse::parse;
pub use secrets::without_secrets;

use crate::inspect::{self, InspectOptions};
use crate::lab;
use crate::lab::options::{ChapterOptions, ControlsOptions, ExplainOptions, RunOptions};
use crate::load::size::{self, SizeOptions};
use crate::load::{self, LoadOptions};
use crate::play::{self, PlayOptions};
use crate::ui::Verdict;

const EXAMPLES: &str = "\
Examples:
  chapter31                        the chapter's 13 checks
  chapter31 --queue 0              the same, on a pool with no queue
  chapter31 --html report.html     the same, with a page of timelines

Logs go to standard error; RUST_LOG=debug shows more.
Exit codes: 0 every check held; 1 a check failed; 2 bad usage, bad input or no usable database.";

const INSPECT_EXAMPLES: &str = "\
Examples:
  chapter31 inspect . --profile prod
  chapter31 inspect . --deny warning --allow large-queue --format sarif
  chapter31 inspect src/main/resources/application.yml

A comment `chapter31-allow: ID` on a finding's line, or on the one above, silences it.
Exit codes: 0 no error and nothing denied; 1 Spring would fail, or a finding is denied; 2 bad usage or input.";

const LOAD_EXAMPLES: &str = "\
Examples:
  chapter31 load --core 4 --queue 0 --rate 200 --work sleep:20ms --for 10s
  chapter31 load --config . --rate 200 --work db:40ms --max-refused 1%
  chapter31 load --core 4,8,16 --queue 100 --connections 5,10 --work db:exp:20ms --rate 300 --html sweep.html

Exit codes: 0 every run met the goal, or there is none; 1 a run missed it; 2 bad usage, input or database.";

const SIZE_EXAMPLES: &str = "\
Example:
  chapter31 size --rate 200 --work db:5ms,sleep:20ms --max-refused 1% --max-p99 200ms

Without --max-refused the goal is 0.1%.
Exit codes: 0 the settings met the goal; 1 it cannot be met; 2 bad usage or no usable database.";

/// Proves how asynchronous work is submitted, run and seen to fail.
///
/// With no command, runs the 13 checks of "Spring in depth, chapter 31".
#[derive(Debug, Parser)]
#[command(version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    chapter: ChapterOptions,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Runs chosen experiments
    #[command(after_help = "Example:\n  chapter31 run saturation --policy caller-runs")]
    Run(RunOptions),
    /// Lists the experiments, and the checks that differ on Spring
    #[command(after_help = "Example:\n  chapter31 list")]
    List,
    /// Says what an experiment claims, why that holds, and what Spring does; or what a finding means
    #[command(
        after_help = "Examples:\n  chapter31 explain saturation\n  chapter31 explain max-unreachable\n  chapter31 explain TaskRejectedException\n  chapter31 explain 7.5"
    )]
    Explain(ExplainOptions),
    /// Changes one condition for each check, which must then fail
    #[command(after_help = "Example:\n  chapter31 controls saturation")]
    Controls(ControlsOptions),
    /// The relay process that the `outbox` experiment kills
    #[command(hide = true)]
    RelayProcess,
    /// Plays pool scripts on the real executor, and checks their predictions
    #[command(
        after_help = "Example:\n  chapter31 play - <<'END'\n  pool core=1 max=1 queue=0\n  submit a\n  submit b => b rejected\nEND"
    )]
    Play(PlayOptions),
    /// Reads a Spring project, and shows where each @Async method runs and what will go wrong
    #[command(after_help = INSPECT_EXAMPLES)]
    Inspect(InspectOptions),
    /// Offers a pool open-loop traffic, measures it, and names the bottleneck
    #[command(after_help = LOAD_EXAMPLES)]
    Load(Box<LoadOptions>),
    /// Proposes threads, queue and connections for a rate and a goal, and confirms them by a run
    #[command(after_help = SIZE_EXAMPLES)]
    Size(SizeOptions),
}

impl Cli {
    pub fn run(&self) -> Result<Verdict> {
        match &self.command {
            None => lab::chapter(&self.chapter),
            Some(Command::Run(options)) => lab::run(options),
            Some(Command::List) => lab::list(),
            Some(Command::Explain(options)) => lab::explain(options),
            Some(Command::Controls(options)) => lab::controls(options),
            Some(Command::RelayProcess) => lab::harness::relay_process().map(|()| Verdict::Held),
            Some(Command::Play(options)) => play::run(options),
            Some(Command::Inspect(options)) => inspect::run(options),
            Some(Command::Load(options)) => load::run(options),
            Some(Command::Size(options)) => size::run(options),
        }
    }
}
