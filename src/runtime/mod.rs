//! Runs a command's async work: starts tokio, opens the database, listens for `signals`, and
//! tidies up however the work ends.

mod signals;

use std::pin::{Pin, pin};

use anyhow::{Context, Result};

use crate::database::{self, Choice, LabDatabase};
use crate::resources;
use crate::ui::output;

/// Runs `work`, with a database if one is chosen. Returns the exit code of a signal that cut it short.
pub fn run(
    choice: Option<&Choice>,
    work: impl AsyncFnOnce(Option<&LabDatabase>) -> Result<()>,
) -> Result<Option<u8>> {
    run_with_signal(choice, async |database, interrupted| {
        tokio::select! {
            worked = work(database) => worked.map(|()| None),
            code = interrupted => Ok(Some(code)),
        }
    })
}

/// Like [`run`], but hands the signal to `work`, which can then stop its tasks and keep its
/// results before the database closes.
pub fn run_with_signal(
    choice: Option<&Choice>,
    work: impl AsyncFnOnce(
        Option<&LabDatabase>,
        Pin<&mut dyn Future<Output = u8>>,
    ) -> Result<Option<u8>>,
) -> Result<Option<u8>> {
    // tokio panics if it cannot have its first thread, or the pipe for signals.
    resources::require_spare()?;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .thread_name("tokio")
        .enable_all()
        .build();
    let runtime = runtime.context("cannot start the async runtime")?;
    let ended = runtime.block_on(async {
        let mut interrupted = pin!(signals::interrupted());
        let database = match choice {
            None => None,
            Some(choice) => tokio::select! {
                opened = database::open(choice) => Some(opened?),
                code = &mut interrupted => return Ok(Some(code)),
            },
        };
        if let Some(database) = &database {
            output::note(format_args!("database: {}", database.description()));
        }
        let ended = work(database.as_ref(), interrupted).await;
        let closed = match database {
            Some(database) => database.close().await,
            None => Ok(()),
        };
        if let (Err(_), Err(unclosed)) = (&ended, &closed) {
            output::note(format_args!("warning: {unclosed:#}"));
        }
        ended.and_then(|code| closed.map(|()| code))
    });
    // A hung experiment or a name look-up may still hold a thread; neither may hold up the exit.
    runtime.shutdown_background();
    ended
}
