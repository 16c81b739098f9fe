//! The operating system really refuses these threads: their stacks do not fit.
#![cfg(all(target_os = "linux", not(miri)))]

use std::process::Command;

use bounded_executor::{Executor, Reason, TaskError};

use crate::support::*;

#[test]
fn with_no_thread_at_all_the_closure_comes_back() {
    let pool = pool(1, 1, 9).stack_size(1 << 60).build().unwrap();
    let refusal = pool.submit(|| 3).unwrap_err();
    assert!(matches!(refusal.reason(), Reason::NoThread(_)), "{refusal}");
    assert_eq!((refusal.into_work()(), pool.prestart()), (3, 0));
    let counts = finish(&pool);
    assert_eq!(
        (counts.submitted, counts.refused, counts.peak_threads),
        (1, 1, 0)
    );
}

#[test]
fn with_room_for_one_thread_it_serves_every_task() {
    if std::env::var_os("ADDRESS_SPACE_IS_LIMITED").is_none() {
        let mut again = Command::new("sh");
        again
            .args(["-c", "ulimit -v 2000000 && exec \"$0\" --exact \"$1\""])
            .env("ADDRESS_SPACE_IS_LIMITED", "1");
        let output = again
            .arg(std::env::current_exe().unwrap())
            .arg(thread_name())
            .output()
            .unwrap();
        return assert!(
            String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"),
            "{output:?}"
        );
    }
    let pool = pool(4, 8, 100).stack_size(1 << 30).build().unwrap();
    let held = hold(&pool);
    (0..100).for_each(|_| pool.execute(|| ()).unwrap());
    assert!(matches!(
        pool.execute(|| ()).unwrap_err().reason(),
        Reason::NoThread(_)
    ));
    held.release();
    let counts = finish(&pool);
    assert_eq!(
        (counts.succeeded, counts.refused, counts.peak_threads),
        (101, 1, 1)
    );
}

#[test]
fn a_tokio_runtime_with_no_blocking_thread_resolves_the_handle() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .thread_stack_size(1 << 60)
        .build()
        .unwrap();
    let tasks = Executor::builder("test")
        .tokio_tasks(runtime.handle().clone(), 1)
        .build()
        .unwrap();
    assert!(matches!(
        tasks.submit(|| ()).unwrap().join(),
        Err(TaskError::Abandoned)
    ));
    assert_eq!(finish(&tasks).abandoned, 1);
}
