//! What each command does.

mod checks;
mod explain;
mod load;
mod play;
mod session;

use anyhow::Result;

use crate::cli::{Cli, Command};
use crate::lab::experiments;
use crate::lab::harness::Mode;
use crate::{inspect, output};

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

pub fn dispatch(
    Cli {
        command,
        name,
        options,
    }: Cli,
) -> Result<Verdict> {
    if let Some(name) = name {
        options.refuse_foreign(&name)?;
    }
    match command {
        None => checks::run(Mode::Checks, experiments::CHAPTER.to_vec(), &options),
        Some(Command::Run { names, .. }) => {
            checks::run(Mode::Checks, experiments::select(&names)?, &options)
        }
        Some(Command::Controls { names, .. }) => {
            checks::run(Mode::Controls, experiments::select(&names)?, &options)
        }
        Some(Command::Explain { names, markdown }) => {
            explain::run(&experiments::select(&names)?, markdown)
        }
        Some(Command::DoomedRelay) => crate::lab::harness::doomed_relay().map(|()| Verdict::Held),
        Some(Command::Play { files }) => play::run(&files, &options),
        Some(Command::Inspect { files, profile }) => inspect::run(&files, &profile, &options),
        Some(Command::Load(load)) => load::run(&load, &options),
        Some(Command::List) => {
            let lines = experiments::all()
                .map(|experiment| format!("{:<23}{}\n", experiment.name, experiment.claim));
            output::print(&lines.collect::<String>()).map(|()| Verdict::Held)
        }
    }
}
