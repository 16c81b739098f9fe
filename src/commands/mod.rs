//! What each command does.

mod checks;
mod play;
mod session;

use anyhow::Result;

use crate::cli::{Cli, Command};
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
        None => checks::run(experiments::CHAPTER.to_vec(), &options),
        Some(Command::Run { names, .. }) => checks::run(experiments::select(&names)?, &options),
        Some(Command::Play { files }) => {
            options.allow_only("play", &[])?;
            play::run(&files)
        }
        Some(Command::List) => {
            options.allow_only("list", &[])?;
            let lines = experiments::all()
                .map(|experiment| format!("{:<23}{}\n", experiment.name, experiment.claim));
            output::print(&lines.collect::<String>()).map(|()| Verdict::Held)
        }
    }
}
