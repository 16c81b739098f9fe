//! What each command does.

mod checks;
mod explain;
mod inspect;
mod load;
mod play;
mod session;

use anyhow::Result;

use crate::cli::{Cli, Command};
use crate::harness::Mode;
use crate::{experiments, output};

pub enum Verdict {
    Held,
    Failed,
    /// By a signal, with the exit code that a shell would report.
    Interrupted(u8),
}

impl Verdict {
    pub fn of(held: bool) -> Self {
        if held { Self::Held } else { Self::Failed }
    }
}

pub fn dispatch(Cli { command, options }: Cli) -> Result<Verdict> {
    match command {
        None => checks::run(Mode::Checks, experiments::CHAPTER.to_vec(), &options),
        Some(Command::Run { names, .. }) => {
            checks::run(Mode::Checks, experiments::select(&names)?, &options)
        }
        Some(Command::Controls { names }) => {
            options.allow_only("controls", &["repeat", "format", "html"])?;
            checks::run(Mode::Controls, experiments::select(&names)?, &options)
        }
        Some(Command::Explain { names, markdown }) => {
            options.allow_only("explain", &[])?;
            explain::run(&experiments::select(&names)?, markdown)
        }
        Some(Command::DoomedRelay) => crate::harness::doomed_relay().map(|()| Verdict::Held),
        Some(Command::Play { files }) => {
            options.allow_only("play", &["format", "html"])?;
            play::run(&files, &options)
        }
        Some(Command::Inspect { files, profile }) => {
            options.allow_only("inspect", &["format"])?;
            inspect::run(&files, &profile, &options)
        }
        Some(Command::Load(load)) => {
            let allowed = ["format", "html", "core", "max", "queue", "policy"];
            options.allow_only("load", &allowed)?;
            load::run(&load, &options)
        }
        Some(Command::List) => {
            options.allow_only("list", &[])?;
            let lines = experiments::all()
                .map(|experiment| format!("{:<23}{}\n", experiment.name, experiment.claim));
            output::print(&lines.collect::<String>()).map(|()| Verdict::Held)
        }
    }
}
