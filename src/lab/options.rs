//! The options of the default command, `run`, `controls` and `explain`.

use std::num::NonZeroU32;

use clap::Args;

use crate::database::DatabaseOption;
use crate::ui::options::{FormatOption, HtmlOption, PoolOptions};

/// What every command that runs experiments takes.
#[derive(Debug, Args)]
pub struct CommonOptions {
    #[command(flatten)]
    pub database: DatabaseOption,
    /// Run N times on one database, and count the outcomes
    #[arg(long, value_name = "N")]
    pub repeat: Option<NonZeroU32>,
    #[command(flatten)]
    pub format: FormatOption,
    #[command(flatten)]
    pub html: HtmlOption,
}

/// The options of `chapter31` with no command.
#[derive(Debug, Args)]
pub struct ChapterOptions {
    #[command(flatten)]
    pub common: CommonOptions,
    #[command(flatten)]
    pub pool: PoolOptions,
}

#[derive(Debug, Args)]
pub struct RunOptions {
    /// Experiments, as `list` names them
    #[arg(
        value_name = "NAME",
        required_unless_present = "all",
        conflicts_with = "all"
    )]
    pub names: Vec<String>,
    /// Run every experiment
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    pub common: CommonOptions,
    #[command(flatten)]
    pub pool: PoolOptions,
}

#[derive(Debug, Args)]
pub struct ControlsOptions {
    /// Experiments [default: all]
    #[arg(value_name = "NAME")]
    pub names: Vec<String>,
    /// Accepted because `run` has it
    #[arg(long, hide = true, conflicts_with = "names")]
    all: bool,
    #[command(flatten)]
    pub common: CommonOptions,
}

#[derive(Debug, Args)]
pub struct ExplainOptions {
    /// Names of experiments or findings; or words to look for, such as an exception, a class, a
    /// check's label or a section number
    #[arg(value_name = "WORD", required_unless_present = "markdown")]
    pub words: Vec<String>,
    /// Write the manual's page
    #[arg(long, hide = true, conflicts_with = "words")]
    pub markdown: bool,
}
