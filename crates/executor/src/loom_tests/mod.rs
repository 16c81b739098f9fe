//! loom models. Each runs the real pool under every interleaving with up to two preemptions
//! (`LOOM_MAX_PREEMPTIONS` raises that), and fails on a deadlock or an unordered access to a cell.
//!
//! No timeout ever fires under loom. A keep-alive of zero needs none, so expiry is modelled too.
//!
//! loom remembers only the last load of an atomic, so it can miss a race between one thread's load
//! and another's later load and write. A model does best with its reader on a spawned thread, which
//! starts last and is then shown each older value.
//!
//! `scripts/loom-mutants` checks the models in turn: one must fail for each ordering it weakens.

mod admission;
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

use crate::{Builder, Cancellation, Executor, Policy, Reason, Snapshot, TaskError, fallible};

const FOR_EVER: Duration = Duration::MAX;

pub(crate) fn model(check: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(2);
    builder.max_branches = 10_000;
    builder.check(check);
}

fn pool(threads: usize, queue: usize) -> Builder {
    // loom's default stack is too small for unoptimised code.
    Executor::builder("model")
        .threads(threads)
        .queue(queue)
        .stack_size(1 << 15)
}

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

fn beside<T: Send + 'static>(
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
fn occupy(pool: &Executor) -> mpsc::Sender<()> {
    let (release, released) = mpsc::channel();
    pool.execute(move || released.recv().unwrap()).unwrap();
    release
}
