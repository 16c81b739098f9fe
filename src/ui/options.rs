//! The options that several commands have. Each command includes those that it has a use for.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use bounded_executor::{Builder, Capacity, Policy};
use clap::{Args, ValueEnum};

use super::page_file::PageFile;

#[derive(Debug, Args)]
pub struct FormatOption {
    /// What standard output carries: text or json, or junit for the lab's checks
    #[arg(id = "format", long, value_name = "FORMAT", default_value = "text")]
    #[arg(hide_possible_values = true)]
    pub value: Format,
}

impl FormatOption {
    /// The format of a command that makes checks.
    pub fn for_checks(&self) -> Result<Format> {
        ensure!(
            self.value != Format::Sarif,
            "--format sarif is for `inspect` only"
        );
        Ok(self.value)
    }

    /// The format of a command that makes no checks.
    pub fn text_or_json(&self, command: &str) -> Result<Format> {
        ensure!(
            self.value != Format::Junit,
            "--format junit is for checks only; `{command}` takes text or json"
        );
        self.for_checks()
    }
}

#[derive(Debug, Args)]
pub struct HtmlOption {
    /// Also write a self-contained page with the pictures
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl HtmlOption {
    /// Where the page goes, if one is wanted. Call this before the work starts, so that a bad
    /// path costs no run. `inputs` are the files that the page must not overwrite.
    pub fn page_file(&self, inputs: &[PathBuf]) -> Result<Option<PageFile<'_>>> {
        self.html
            .as_deref()
            .map(|path| PageFile::check(path, inputs))
            .transpose()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Junit,
    // Only `inspect` takes it, and its help says so.
    #[value(hide = true)]
    Sarif,
}

/// Changes to the chapter's `orders` pool.
#[derive(Debug, Args, Clone, Copy, Default, PartialEq, Eq)]
#[command(next_help_heading = "Pool")]
pub struct PoolOptions {
    /// Threads that start before anything queues [default: 1]
    #[arg(long, value_name = "N")]
    pub core: Option<usize>,
    /// Most threads, reached only while the queue is full [default: core]
    #[arg(long, value_name = "N")]
    pub max: Option<usize>,
    /// Queue slots [default: 1]
    #[arg(long, value_name = "N|unbounded")]
    pub queue: Option<Capacity>,
    /// When full: abort, caller-runs, discard or discard-oldest [default: abort]
    #[arg(long, value_name = "P")]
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
