//! The options of `inspect`.

use std::path::PathBuf;

use clap::Args;

use crate::ui::options::FormatOption;

#[derive(Debug, Args)]
pub struct InspectOptions {
    /// .yml, .yaml or .properties files; later ones override earlier ones
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// Activate a Spring profile
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub profile: Vec<String>,
    #[command(flatten)]
    pub format: FormatOption,
}
