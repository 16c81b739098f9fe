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

use crate::cells::at_exit;
use crate::panic::contain;
use crate::pool::{Pool, live_pools, own_pool};
use crate::stop;

const POLL_INTERVAL: Duration = Duration::from_millis(1);

/// The last process to build a pool or start a worker. A forked child inherits the hook and the
/// pools, perhaps with their locks held, but none of their threads.
static PROCESS: AtomicU32 = AtomicU32::new(0);

/// Tasks that tokio gave up on and that had no handle to say so, by process and executor. The
/// executor may be gone by the exit.
static UNSEEN_ABANDONED: Mutex<BTreeMap<(u32, Arc<str>), u64>> = Mutex::new(BTreeMap::new());

/// What the exit hook knows of one pool.
#[derive(Default)]
pub(crate) struct ExitState {
    /// The process that has the pool's threads.
    process: AtomicU32,
    termination_was_awaited: AtomicBool,
}

impl ExitState {
    pub(crate) fn claim_for_this_process(&self) {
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

#[cold]
pub(crate) fn count_unseen_abandoned(pool: &Pool) {
    let mut counts = UNSEEN_ABANDONED
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    *counts
        .entry((process::id(), Arc::clone(&pool.name)))
        .or_default() += 1;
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
    let current = stop::current_task().map(|(pool, _)| pool);
    u64::from(own_pool() == Some(pool.id) || current == Some(pool.id))
}

fn wait_for_tasks() {
    let began = Instant::now();
    let is_waited_for = |pool: &Pool| {
        let only_worker_is_exiting = own_pool() == Some(pool.id) && pool.has_only(1);
        began.elapsed() < pool.blueprint.exit_timeout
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
    let abandoned = UNSEEN_ABANDONED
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

/// Goes around the lock on standard error, which a stuck task may hold.
#[cfg(unix)]
fn write_to_stderr(text: &[u8]) -> std::io::Result<()> {
    use std::os::fd::AsFd;
    std::fs::File::from(std::io::stderr().as_fd().try_clone_to_owned()?).write_all(text)
}

#[cfg(not(unix))]
fn write_to_stderr(text: &[u8]) -> std::io::Result<()> {
    std::io::stderr().write_all(text)
}
