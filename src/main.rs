//! The lab: each claim about asynchronous execution, as a check that can fail.
//!
//! `cli` picks a command from `lab`, `play`, `inspect` or `load`. The other modules serve those.

mod cli;
mod database;
mod inspect;
mod lab;
mod load;
#[cfg(test)]
#[path = "../tests/mutation/mod.rs"]
mod mutation;
mod play;
mod resources;
mod runtime;
mod timeline;
mod ui;

use std::process::ExitCode;

use tracing_subscriber::EnvFilter;

use crate::ui::{Verdict, output};

fn main() -> ExitCode {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("warn"));
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .log_internal_errors(false);
    logs.with_writer(anstream::stderr).init();

    let ended = match cli::parse() {
        Ok(cli) => cli.run().map_err(|error| format!("error: {error:#}")),
        Err(usage) if usage.use_stderr() => Err(usage.render().ansi().to_string()),
        Err(help) => help.exit(),
    };
    ExitCode::from(match ended {
        Ok(Verdict::Held) => 0,
        Ok(Verdict::Failed) => 1,
        Ok(Verdict::Interrupted(code)) => code,
        Err(message) => {
            output::note(cli::without_secrets(message.trim_end()));
            2
        }
    })
}
