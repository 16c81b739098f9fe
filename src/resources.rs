//! Detects that the machine has run out of threads or file descriptors, so that a shortage is
//! reported as an error and not as a failed check.
//!
//! A pool that cannot start a thread queues the task instead, so a shortage can change a result
//! without causing any error. The only way to detect it is to try to start more threads.

use std::fs::File;
use std::sync::RwLock;
use std::thread;

use anyhow::{Context, Result};

/// More than any experiment, or the async runtime, uses at one time.
const SPARE_THREADS: usize = 8;
const SPARE_DESCRIPTORS: usize = 16;

pub const NO_THREAD: &str = "out of threads (raise `ulimit -u`, or the container's limit on pids)";

/// Fails unless the system has some threads and file descriptors to spare.
pub fn require_spare() -> Result<()> {
    let descriptors = (0..SPARE_DESCRIPTORS).map(|_| File::open("/dev/null"));
    Result::<Vec<_>, _>::from_iter(descriptors)
        .context("out of file descriptors (raise `ulimit -n`)")?;
    require_threads(SPARE_THREADS)
}

/// Fails unless `count` more threads can run at once.
pub fn require_threads(count: usize) -> Result<()> {
    let gate = RwLock::new(());
    thread::scope(|scope| {
        let closed = gate.write();
        let start = |_| thread::Builder::new().spawn_scoped(scope, || drop(gate.read()));
        let started = Result::<Vec<_>, _>::from_iter((0..count).map(start));
        drop(closed);
        // Join them, so that they no longer count against the limit. The end of the scope waits
        // only for their closures to return.
        for thread in started.context(NO_THREAD)? {
            let _ = thread.join();
        }
        Ok(())
    })
}
