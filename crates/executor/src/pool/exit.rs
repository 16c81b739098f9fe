//! Lets accepted tasks finish when the process exits, and reports those that do not.
//!
//! The hook runs after the exiting thread's thread-local destructors, so it uses no `tracing`, no
//! tokio and none of the crate's blocking waits. It polls instead.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, Once, PoisonError};
use std::time::{Duration, Instant};
use std::{mem, process, thread};

use super::directory::live_pools;
use super::{Pool, current};
use crate::raw::at_exit;
use crate::sync::panic::contain;

const POLL_INTERVAL: Duration = Duration::from_millis(1);

/// The id of the last process that built a pool or started a worker. The hook does nothing in any
/// other process. A forked child inherits the hook and the pools, perhaps with their locks held,
/// but none of their threads, so it would wait in vain.
static PROCESS: AtomicU32 = AtomicU32::new(0);

/// Tasks that tokio gave up on and that had no handle to say so, by process and executor. The
/// executor may be gone by the exit.
static UNREPORTED_ABANDONED: Mutex<BTreeMap<(u32, Arc<str>), u64>> = Mutex::new(BTreeMap::new());

/// What the exit hook knows of one pool.
#[derive(Default)]
pub(crate) struct ExitState {
    /// The process that has the pool's threads.
    process: AtomicU32,
    termination_was_awaited: AtomicBool,
}

impl ExitState {
    /// Records that this process has the pool's threads, and registers the hook the first time.
    pub(super) fn claim_for_this_process(&self) {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| at_exit::register(on_exit));
        let id = process::id();
        self.process.store(id, Relaxed);
        PROCESS.store(id, Relaxed);
    }

    pub(crate) fn note_termination_wait(&self) {
        self.termination_was_awaited.store(true, Relaxed);
    }
}

impl Pool {
    /// Counts an abandoned task that had no handle, for the report at exit.
    #[cold]
    pub(crate) fn count_unreported_abandoned(&self) {
        let mut counts = UNREPORTED_ABANDONED
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        *counts
            .entry((process::id(), Arc::clone(&self.name)))
            .or_default() += 1;
    }
}

extern "C" fn on_exit() {
    if PROCESS.load(Relaxed) == process::id() {
        contain(|| {
            wait_for_tasks();
            report();
        });
    }
}

/// Maps over the pools of this process.
fn each_pool<T>(read: impl Fn(&Pool) -> Option<T>) -> Vec<T> {
    let pools = live_pools();
    let ours = pools
        .iter()
        .filter(|pool| pool.exit.process.load(Relaxed) == process::id());
    let results = ours.filter_map(|pool| read(pool)).collect();
    // Dropping a pool's last reference would run the destructors of the user's hooks here.
    pools.into_iter().for_each(mem::forget);
    results
}

/// 1 if the exit was called from a task of this pool. That task will never end.
fn exiting_tasks(pool: &Pool) -> u64 {
    u64::from(current::works_for(pool))
}

fn wait_for_tasks() {
    let began = Instant::now();
    let is_waited_for = |pool: &Pool| {
        let only_worker_is_exiting =
            current::worker_pool() == Some(pool.id) && pool.has_only_workers(1);
        began.elapsed() < pool.config.exit_timeout
            && !pool.is_stopping()
            && !pool.exit.termination_was_awaited.load(Relaxed)
            && !only_worker_is_exiting
    };
    let mut previous = Vec::new();
    loop {
        let states = each_pool(|pool| {
            let (admitted, unfinished) = pool.admitted_and_unfinished();
            is_waited_for(pool).then(|| (pool.id, admitted, unfinished > exiting_tasks(pool)))
        });
        if states.iter().any(|&(_, _, is_busy)| is_busy) {
            thread::sleep(POLL_INTERVAL);
        } else if states == previous {
            // One idle pass is not enough: a task may have submitted to a pool that was read
            // earlier, and then ended.
            return;
        }
        previous = states;
    }
}

fn report() {
    let mut lines = each_pool(|pool| {
        let left = pool.unfinished();
        let running = left.running.saturating_sub(exiting_tasks(pool));
        let queued = left
            .queued
            .saturating_sub(pool.counters.rooms.load(Relaxed));
        (running + queued > 0).then(|| {
            format!(
                "executor {:?} had unfinished tasks when the process exited: {running} running, {queued} queued\n",
                pool.name
            )
        })
    });
    let abandoned = UNREPORTED_ABANDONED
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    for ((_, name), count) in abandoned.iter().filter(|((id, _), _)| *id == process::id()) {
        lines.push(format!(
            "executor {name:?} lost tasks whose tokio runtime was dropped or had no thread for them: {count} abandoned\n"
        ));
    }
    if !lines.is_empty() {
        _ = write_to_stderr(lines.concat().as_bytes());
    }
}

/// Writes without taking the lock on standard error, which a stuck task may hold.
#[cfg(unix)]
fn write_to_stderr(text: &[u8]) -> std::io::Result<()> {
    use std::os::fd::AsFd;
    std::fs::File::from(std::io::stderr().as_fd().try_clone_to_owned()?).write_all(text)
}

#[cfg(not(unix))]
fn write_to_stderr(text: &[u8]) -> std::io::Result<()> {
    std::io::stderr().write_all(text)
}
