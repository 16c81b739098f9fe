//! The `--database` option.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use clap::Args;

#[derive(Debug, Args)]
pub struct DatabaseOption {
    /// embedded, docker, compose, or a connection string
    #[arg(
        id = "database",
        long,
        value_name = "DATABASE",
        env = "CHAPTER31_DATABASE",
        hide_env_values = true,
        default_value = "embedded"
    )]
    pub choice: Choice,
}

/// Where the lab gets its database.
#[derive(Clone, Default, PartialEq, Eq)]
pub enum Choice {
    /// A private server for this run.
    #[default]
    Embedded,
    /// A container for this run.
    Docker,
    /// The server that `db/compose.yaml` starts.
    Compose,
    /// A connection string, not yet checked.
    External(String),
}

impl FromStr for Choice {
    // Parsing never fails here, because clap would quote the bad value, password included.
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text.trim().to_ascii_lowercase().as_str() {
            "embedded" => Self::Embedded,
            // An empty variable is an unset one. An empty argument is more likely a mistake.
            "" if std::env::var_os("CHAPTER31_DATABASE").is_some_and(|value| value.is_empty()) => {
                Self::Embedded
            }
            "docker" => Self::Docker,
            "compose" => Self::Compose,
            _ => Self::External(text.to_owned()),
        })
    }
}

impl Choice {
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Embedded => "embedded",
            Self::Docker => "docker",
            Self::Compose => "compose",
            Self::External(_) => "external",
        }
    }
}

impl fmt::Debug for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind())
    }
}
