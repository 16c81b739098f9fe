//! Tells a machine that has run out of something from a claim that is false.
//!
//! A pool that is refused a thread queues the task instead, so a shortage can change a result
//! without causing any error. The way to find one is then to ask for more.

use std::fs::File;
use std::sync::RwLock;
use std::thread;

use anyhow::{Context, Result};

/// More than any experiment, or the async runtime, takes and gives back.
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
        // The end of the scope would not wait until the threads have exited.
        for thread in started.context(NO_THREAD)? {
            let _ = thread.join();
        }
        Ok(())
    })
}
