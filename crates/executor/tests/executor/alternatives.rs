use bounded_executor::{Executor, Policy, Reason, SettingsError, TaskError, stop_signal};
use futures_util::FutureExt;
use tokio::runtime::{Builder, Runtime};

use crate::support::*;

fn runtime() -> Runtime {
    Builder::new_multi_thread()
        .worker_threads(1)
        .thread_name("tokio")
        .enable_time()
        .build()
        .unwrap()
}

fn both(runtime: &Runtime, limit: usize) -> [bounded_executor::Builder; 2] {
    let named = || Executor::builder("test");
    [
        named().thread_per_task(limit),
        named().tokio_tasks(runtime.handle().clone(), limit),
    ]
}

#[test]
fn a_thread_per_task_is_never_reused() {
    let threads = Executor::builder("test")
        .thread_per_task(1)
        .build()
        .unwrap();
    assert_eq!(
        [(); 3].map(|()| hold(&threads).release()),
        ["test-1", "test-2", "test-3"]
    );
    assert_eq!(rest(&threads).threads, 0);
    assert_eq!(threads.resize(1, 1), Err(SettingsError::NotAPool));
}

#[test]
fn the_limit_refuses_and_a_waiter_gets_the_next_place() {
    let runtime = runtime();
    for builder in both(&runtime, 2) {
        let executor = builder.build().unwrap();
        let (first, second) = (hold(&executor), hold(&executor));
        let refusal = executor.execute(|| ()).unwrap_err();
        assert_eq!(
            (refusal.reason(), refusal.busy(), rest(&executor).running),
            (Reason::Full, 2, 2)
        );
        drop(first);
        executor
            .wait_for_room(DEADLINE)
            .unwrap()
            .submit(|| ())
            .join()
            .unwrap();
        executor.shutdown();
        assert!(!executor.is_terminated());
        second.release();
        assert_eq!(finish(&executor).succeeded, 3);
    }
}

#[test]
fn the_policy_applies_at_the_limit() {
    let runtime = runtime();
    for builder in both(&runtime, 1) {
        let executor = builder.policy(Policy::CallerRuns).build().unwrap();
        let _held = hold(&executor);
        assert_eq!(
            executor.submit(thread_name).unwrap().join().unwrap(),
            thread_name()
        );
    }
}

#[test]
fn futures_share_one_tokio_thread_and_closures_do_not_block_it() {
    let runtime = runtime();
    let tasks = Executor::builder("test")
        .tokio_tasks(runtime.handle().clone(), 11)
        .build()
        .unwrap();
    let blocked = hold(&tasks);
    let body = || stop_signal().map(|()| std::thread::current().id());
    let handles = [(); 10].map(|()| runtime.block_on(tasks.submit_async(body())).unwrap());
    assert_eq!((rest(&tasks).running, rest(&tasks).threads), (11, 0));
    tasks.shutdown_now();
    let threads = handles.map(|task| task.join().unwrap());
    assert_eq!(threads, [threads[0]; 10]);
    assert_eq!(blocked.release(), "tokio");
    finish(&tasks);
}

#[test]
fn tasks_of_a_runtime_that_shuts_down_are_abandoned() {
    let runtime = runtime();
    let tasks = Executor::builder("test")
        .tokio_tasks(runtime.handle().clone(), 9)
        .build()
        .unwrap();
    let pending = || {
        tasks
            .submit_async(std::future::pending::<()>())
            .now_or_never()
            .unwrap()
            .unwrap()
    };
    let started = pending();
    rest(&tasks);
    drop(runtime);
    for task in [started, pending(), tasks.submit(|| ()).unwrap()] {
        assert!(matches!(task.join(), Err(TaskError::Abandoned)));
    }
    assert_eq!(finish(&tasks).abandoned, 3);
}
