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
        Some(Command::Controls { names, .. }) => {
            options.refuse_foreign("controls")?;
            checks::run(Mode::Controls, experiments::select(&names)?, &options)
        }
        Some(Command::Explain { names, markdown }) => {
            options.refuse_foreign("explain")?;
            explain::run(&experiments::select(&names)?, markdown)
        }
        Some(Command::DoomedRelay) => crate::harness::doomed_relay().map(|()| Verdict::Held),
        Some(Command::Play { files }) => {
            options.refuse_foreign("play")?;
            play::run(&files, &options)
        }
        Some(Command::Inspect { files, profile }) => {
            options.refuse_foreign("inspect")?;
            inspect::run(&files, &profile, &options)
        }
        Some(Command::Load(load)) => {
            options.refuse_foreign("load")?;
            load::run(&load, &options)
        }
        Some(Command::List) => {
            options.refuse_foreign("list")?;
            let lines = experiments::all()
                .map(|experiment| format!("{:<23}{}\n", experiment.name, experiment.claim));
            output::print(&lines.collect::<String>()).map(|()| Verdict::Held)
        }
    }
}
