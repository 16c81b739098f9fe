//! Waiting until an executor has no task.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Waker};
use std::time::Duration;

use bounded_executor::{Builder, Executor};
use tokio::runtime::Runtime;

use crate::support::*;

fn every_kind(runtime: &Runtime) -> [Builder; 3] {
    [
        pool(2, 2, 4),
        Executor::builder("test").thread_per_task(200),
        Executor::builder("test").tokio_tasks(runtime.handle().clone(), 200),
    ]
}

#[test]
fn a_pool_at_rest_is_not_idle_while_it_has_tasks() {
    let pool = pool(1, 1, 1).build().unwrap();
    pool.wait_idle(Duration::ZERO).unwrap();
    let held = [hold(&pool), hold(&pool)];
    assert_eq!(
        pool.wait_idle(Duration::ZERO).unwrap_err().to_string(),
        "timed out waiting for executor \"test\": 1 running, 1 queued; busy threads: test-1"
    );
    drop(held);
    pool.wait_idle(DEADLINE).unwrap();
    assert_eq!(pool.snapshot().succeeded, 2);
    assert_eq!(pool.submit(|| 7).unwrap().join().unwrap(), 7);
}

#[test]
fn it_waits_for_tasks_that_tasks_submit() {
    fn chain(pool: &Executor, left: u32) {
        let next = pool.clone();
        if left > 0 {
            pool.execute(move || chain(&next, left - 1)).unwrap();
        }
    }
    let runtime = Runtime::new().unwrap();
    for builder in every_kind(&runtime) {
        let pool = builder.build().unwrap();
        chain(&pool, 100);
        pool.wait_idle(DEADLINE).unwrap();
        assert_eq!(pool.snapshot().succeeded, 100);
        chain(&pool, 100);
        runtime.block_on(pool.idle(DEADLINE)).unwrap();
        assert_eq!(pool.snapshot().succeeded, 200);
    }
}

#[test]
fn an_unused_room_counts_until_it_is_dropped() {
    let pool = pool(1, 1, 1).build().unwrap();
    let room = pool.try_room().unwrap();
    rest(&pool);
    let woken = Arc::new(Flag::default());
    let waker = Waker::from(Arc::clone(&woken));
    let mut idle = Box::pin(pool.idle(DEADLINE));
    assert!(
        idle.as_mut()
            .poll(&mut Context::from_waker(&waker))
            .is_pending()
    );
    drop(room);
    assert!(woken.0.load(SeqCst));
    assert_eq!(poll_once(&mut idle), std::task::Poll::Ready(Ok(())));
}

#[test]
fn its_own_task_is_told_at_once() {
    let runtime = Runtime::new().unwrap();
    for builder in every_kind(&runtime) {
        let pool = builder.build().unwrap();
        let (one, other) = (pool.clone(), pool.clone());
        let blocking = pool.submit(move || one.wait_idle(DEADLINE));
        let awaiting = pool.submit_async(async move { other.idle(DEADLINE).await });
        for task in [blocking.unwrap(), runtime.block_on(awaiting).unwrap()] {
            let error = task.join().unwrap().unwrap_err();
            assert!(error.from_own_task);
            assert!(error.to_string().contains("its own task"), "{error}");
        }
    }
}
