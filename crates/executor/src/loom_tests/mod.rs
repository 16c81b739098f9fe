//! loom models. Each runs the real pool under every interleaving with up to two preemptions
//! (`LOOM_MAX_PREEMPTIONS` raises that), and fails on a deadlock or an unordered access to a cell.
//!
//! No timeout ever fires under loom. A keep-alive of zero needs none, so expiry is modelled too.
//!
//! loom remembers only the last load of an atomic, so it can miss a race between one thread's load
//! and another's later load and write. So put the thread that reads a value on a spawned thread.
//! loom runs that one last, and then tries it with each older value that it could have read.
//!
//! `scripts/loom-mutants` checks the models in turn: it weakens each atomic ordering, and some
//! model must then fail.

mod admission;
mod deadlines;
mod handles;
mod lifecycle;
mod workers;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Waker};
use std::time::Duration;

use loom::sync::atomic::AtomicBool;
use loom::sync::mpsc;
use loom::thread;

use crate::executor::{Builder, Executor};
use crate::hooks::Reason;
use crate::pool::{Policy, Snapshot};
use crate::sync::model;
use crate::task::{Cancellation, TaskError, deadline, fallible};

const FOR_EVER: Duration = Duration::MAX;

fn pool(threads: usize, queue: usize) -> Builder {
    // loom's default stack is too small for unoptimised code.
    Executor::builder("model")
        .threads(threads)
        .queue(queue)
        .stack_size(1 << 15)
}

/// Shuts the pool down, waits for it, and checks that every task is accounted for.
fn finish(pool: &Executor) -> Snapshot {
    pool.shutdown();
    pool.wait_terminated(FOR_EVER).unwrap();
    let counts = pool.snapshot();
    assert!(
        counts.balances() && counts.queued == 0 && counts.running == 0,
        "{counts:?}"
    );
    counts
}

/// Calls `act` on another thread.
fn on_another_thread<T: Send + 'static>(
    pool: &Executor,
    act: impl FnOnce(&Executor) -> T + Send + 'static,
) -> thread::JoinHandle<T> {
    let pool = pool.clone();
    thread::Builder::new()
        .stack_size(1 << 15)
        .spawn(move || act(&pool))
        .unwrap()
}

/// Holds the only worker until the sender is used.
fn hold_worker(pool: &Executor) -> mpsc::Sender<()> {
    let (release, released) = mpsc::channel();
    pool.execute(move || released.recv().unwrap()).unwrap();
    release
}
