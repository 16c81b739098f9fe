//! Threads that have retired and not yet exited.
#![cfg(all(target_os = "linux", not(miri)))]

use std::cell::Cell;
use std::fs;
use std::time::Duration;

use bounded_executor::{Builder, Executor};

use crate::support::*;

/// The most operating-system threads that the executor was seen to have.
fn peak_threads(builder: Builder, prefix: &str, tasks: usize, body: fn()) -> usize {
    let executor = builder.thread_prefix(prefix).build().unwrap();
    let count = || {
        let threads = fs::read_dir("/proc/self/task").unwrap().flatten();
        let names = threads.flat_map(|thread| fs::read_to_string(thread.path().join("comm")));
        names.filter(|name| name.starts_with(prefix)).count()
    };
    let counts = (0..tasks / 100).map(|_| {
        (0..100).for_each(|_| executor.wait_for_room(DEADLINE).unwrap().execute(body));
        count()
    });
    let peak = counts.max().unwrap();
    finish(&executor);
    peak
}

/// Four at work and five exiting, with plenty of slack for those that the kernel has yet to reap.
const LIMIT: usize = 40;

#[test]
fn exiting_threads_do_not_pile_up() {
    let builder = Executor::builder("test").thread_per_task(4);
    let peak = peak_threads(builder, "quick-", 5000, || ());
    assert!(peak <= LIMIT, "{peak}");
}

#[test]
fn slow_thread_local_destructors_do_not_pile_threads_up() {
    type Destructor = OnDrop<fn()>;
    thread_local!(static SLOW: Cell<Option<Destructor>> = const { Cell::new(None) });
    let body = || {
        SLOW.set(Some(OnDrop(|| {
            std::thread::sleep(Duration::from_millis(20))
        })))
    };
    let peak = peak_threads(
        Executor::builder("test").thread_per_task(4),
        "slow-",
        200,
        body,
    );
    assert!(peak <= LIMIT, "{peak}");
}
