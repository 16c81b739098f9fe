//! The options of `play`.

use std::path::PathBuf;

use clap::Args;

use crate::database::DatabaseOption;
use crate::ui::options::{FormatOption, HtmlOption};

#[derive(Debug, Args)]
pub struct PlayOptions {
    /// Scripts; - is standard input
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub database: DatabaseOption,
    #[command(flatten)]
    pub format: FormatOption,
    #[command(flatten)]
    pub html: HtmlOption,
}
