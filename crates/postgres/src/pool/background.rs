//! A runtime for work that must go on when the caller's runtime is not being driven or has shut
//! down.

use std::future::pending;
use std::sync::LazyLock;
use std::{io, thread};

use tokio::runtime::{Builder, Handle};

/// The background runtime: one thread for the whole process, started on first use. If the system
/// refuses the thread, this falls back on the caller's runtime.
pub(super) fn runtime() -> Option<Handle> {
    static RUNTIME: LazyLock<io::Result<Handle>> = LazyLock::new(|| {
        start().inspect_err(|error| tracing::warn!("cannot start the pool's thread: {error}"))
    });
    let own = RUNTIME.as_ref().ok().cloned();
    own.or_else(|| Handle::try_current().ok())
}

fn start() -> io::Result<Handle> {
    let (sender, built) = std::sync::mpsc::channel();
    // Built on its own thread, because dropping a runtime on the caller's would panic.
    let run = move || {
        let runtime = Builder::new_current_thread().enable_all().build();
        match runtime {
            Ok(runtime) => {
                let _ = sender.send(Ok(runtime.handle().clone()));
                runtime.block_on(pending::<()>());
            }
            Err(error) => drop(sender.send(Err(error))),
        }
    };
    thread::Builder::new()
        .name("task-postgres".to_owned())
        .spawn(run)?;
    built.recv().map_err(io::Error::other)?
}
