//! Futures that outlive the tokio runtime that submitted them.

use std::sync::mpsc;

use bounded_executor::{Executor, Task, TaskError};
use tokio::runtime::Runtime;
use tokio::time::sleep;

use crate::support::*;

fn submit(
    runtime: &Runtime,
    pool: &Executor,
    body: impl Future<Output = ()> + Send + 'static,
) -> Task<()> {
    runtime.block_on(pool.submit_async(body)).unwrap()
}

#[test]
fn started_and_queued_futures_are_abandoned() {
    for runtime in [current_thread_runtime(), Runtime::new().unwrap()] {
        let (pool, failures) = with_failures(pool(2, 2, 9));
        let tasks = [
            submit(&runtime, &pool, async { sleep(2 * DEADLINE).await }),
            submit(&runtime, &pool, std::future::pending()),
            submit(&runtime, &pool, async { sleep(2 * DEADLINE).await }),
        ];
        let closure = pool.submit(|| 7).unwrap();
        rest(&pool);
        drop(runtime);
        for task in tasks {
            assert!(matches!(
                task.join_timeout(DEADLINE),
                Ok(Err(TaskError::Abandoned))
            ));
        }
        assert_eq!(closure.join().unwrap(), 7);
        let next_runtime = current_thread_runtime();
        submit(&next_runtime, &pool, async {}).join().unwrap();
        assert_eq!((finish(&pool).failed, failures.try_iter().count()), (0, 0));
    }
}

/// Drops the runtime in the middle of a poll, which then goes on with `rest_of_poll`.
fn dropped_during(rest_of_poll: impl Future<Output = ()> + Send + 'static) -> TaskError {
    let (runtime, pool) = (current_thread_runtime(), pool(1, 1, 0).build().unwrap());
    let (meet, met) = mpsc::sync_channel(0);
    let task = submit(&runtime, &pool, async move {
        (0..2).for_each(|_| meet.send(()).unwrap());
        rest_of_poll.await;
    });
    met.recv().unwrap();
    drop(runtime);
    met.recv().unwrap();
    finish(&pool);
    task.join().unwrap_err()
}

#[test]
fn a_dead_timer_is_no_panic_of_the_task_but_its_own_panic_is() {
    assert!(matches!(
        dropped_during(async { sleep(DEADLINE).await }),
        TaskError::Abandoned
    ));
    assert!(matches!(
        dropped_during(async { panic!("boom") }),
        TaskError::Panicked(_)
    ));
}
