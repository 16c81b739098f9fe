use std::cell::Cell;
use std::sync::mpsc;
use std::time::Duration;

use bounded_executor::{TaskError, stop_requested};

use crate::support::*;

const BRIEFLY: Duration = Duration::from_millis(5);

#[test]
fn a_shutdown_drains_the_queue_without_waiting() {
    let pool = pool(1, 1, 1).build().unwrap();
    let held = [hold(&pool), hold(&pool)];
    assert!(!pool.is_shut_down());
    pool.shutdown();
    assert!(pool.is_shut_down() && !pool.is_terminated());
    let _ = held.map(Held::release);
    assert_eq!(finish(&pool).succeeded, 2);
    assert!(pool.is_terminated());
}

#[test]
fn stopping_now_resolves_queued_handles_and_flags_running_tasks() {
    let (pool, (go, gate)) = (pool(1, 1, 2).build().unwrap(), mpsc::channel());
    let running = pool
        .submit(move || gate.recv().map(|()| stop_requested()))
        .unwrap();
    let queued = hold(&pool);
    pool.execute(|| unreachable!()).unwrap();
    pool.shutdown_now();
    assert!(matches!(queued.task.join(), Err(TaskError::Abandoned)));
    go.send(()).unwrap();
    assert_eq!(running.join().unwrap(), Ok(true));
    let counts = finish(&pool);
    assert_eq!((counts.abandoned, counts.succeeded), (2, 1));
}

#[test]
fn a_missed_deadline_names_the_stuck_thread_and_counts_what_is_left() {
    let pool = pool(1, 1, 1).build().unwrap();
    let _held = [hold(&pool), hold(&pool)];
    assert!(
        pool.wait_terminated(BRIEFLY)
            .unwrap_err()
            .to_string()
            .ends_with("it has not been shut down")
    );
    pool.shutdown();
    let left = pool.wait_terminated(BRIEFLY).unwrap_err();
    assert_eq!(
        left.to_string(),
        "timed out waiting for executor \"test\": 1 running, 1 queued; busy threads: test-1"
    );
}

#[tokio::test]
async fn async_code_waits_with_a_deadline_too() {
    let pool = pool(1, 1, 1).build().unwrap();
    let held = hold(&pool);
    pool.at_rest(DEADLINE).await.unwrap();
    pool.shutdown();
    assert_eq!(
        pool.terminated(BRIEFLY).await.unwrap_err().threads,
        ["test-1"]
    );
    drop(held);
    pool.terminated(Duration::MAX).await.unwrap();
}

#[test]
fn terminated_waits_for_thread_local_destructors_but_keeps_its_deadline() {
    thread_local!(static SLOW: Cell<Option<Box<dyn std::any::Any>>> = const { Cell::new(None) });
    let pool = pool(1, 1, 1).build().unwrap();
    let ((enter, entered), (leave, left)) = (mpsc::channel(), mpsc::channel::<()>());
    let slow = OnDrop(move || _ = (enter.send(()), left.recv()));
    pool.execute(|| SLOW.set(Some(Box::new(slow)))).unwrap();
    pool.shutdown();
    entered.recv().unwrap();
    assert_eq!(
        pool.wait_terminated(BRIEFLY).unwrap_err().threads,
        ["test-1"]
    );
    assert!(!pool.is_terminated());
    drop(leave);
    finish(&pool);
    assert_eq!(entered.try_recv(), Err(mpsc::TryRecvError::Disconnected));
}

#[test]
fn a_worker_may_shut_down_and_wait_for_its_own_pool() {
    let pool = pool(1, 1, 1).build().unwrap();
    let own = pool.clone();
    let task = pool.submit(move || {
        own.shutdown_now();
        own.wait_terminated(BRIEFLY)
    });
    assert_eq!(task.unwrap().join().unwrap().unwrap_err().running, 1);
    finish(&pool);
}

#[test]
fn dropping_the_last_clone_on_a_worker_drains_and_frees_the_pool() {
    let (alive, freed) = mpsc::channel::<()>();
    let pool = pool(1, 1, 2)
        .on_failure(move |_| _ = &alive)
        .build()
        .unwrap();
    let (held, own) = (hold(&pool), pool.clone());
    let (dropping, behind) = (
        pool.submit(|| drop(own)).unwrap(),
        pool.submit(|| 9).unwrap(),
    );
    drop(pool);
    held.release();
    dropping.join().unwrap();
    assert_eq!(behind.join().unwrap(), 9);
    assert_eq!(
        freed.recv_timeout(DEADLINE),
        Err(mpsc::RecvTimeoutError::Disconnected)
    );
}

#[tokio::test(start_paused = true)]
async fn a_paused_clock_does_not_cut_a_wait_short() {
    for _ in 0..if cfg!(miri) { 2 } else { 200 } {
        let pool = pool(2, 2, 1).build().unwrap();
        pool.execute(|| ()).unwrap();
        pool.at_rest(DEADLINE).await.unwrap();
        pool.execute_async(async { tokio::time::sleep(10 * DEADLINE).await })
            .await
            .unwrap();
        pool.shutdown();
        pool.terminated(DEADLINE).await.unwrap();
    }
}
