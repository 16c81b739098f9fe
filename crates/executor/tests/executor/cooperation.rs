//! Awaiting the executor, next to other tokio tasks.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, mpsc};
use std::task::{Context, Waker};
use std::time::Duration;

use bounded_executor::{Executor, Policy, Task, TaskState, stop_signal};
use futures_util::FutureExt;
use tokio::task::coop;

use crate::support::*;

/// Waits without polling the handle.
fn wait_until_ended(task: &Task<()>) {
    while task.state() != TaskState::Ended {
        std::thread::yield_now();
    }
}

#[test]
fn a_result_wakes_its_awaiter_while_a_neighbour_blocks_their_thread() {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .build()
        .unwrap();
    let pool = pool(1, 1, 1).build().unwrap();
    let rounds = async move {
        for _ in 0..20 {
            // Whether the last await was quick decides how the next one waits.
            let quick = pool.submit(|| ()).unwrap();
            wait_until_ended(&quick);
            quick.await.unwrap();
            let ((go, gate), (done, is_done)) = (mpsc::channel(), mpsc::channel());
            let task = pool.submit(move || gate.recv().unwrap()).unwrap();
            let neighbour = tokio::spawn(async move {
                go.send(()).unwrap();
                is_done.recv_timeout(DEADLINE).unwrap();
            });
            task.await.unwrap();
            done.send(()).unwrap();
            neighbour.await.unwrap();
        }
    };
    runtime.block_on(runtime.spawn(rounds)).unwrap();
}

/// Repeats a step that is always ready, until a timeout on the same thread ends it.
fn times_out(pool: Executor, step: impl AsyncFn(&Executor) + Send + 'static) {
    in_time(move || {
        current_thread_runtime().block_on(async {
            let for_ever = async {
                loop {
                    step(&pool).await;
                }
            };
            tokio::time::timeout(Duration::from_millis(5), for_ever)
                .await
                .unwrap_err();
        });
    });
}

#[test]
fn loops_that_are_always_ready_let_a_timeout_fire() {
    let idle = pool(1, 1, 1).build().unwrap();
    times_out(idle.clone(), async |pool| _ = pool.room().await);
    idle.shutdown();
    finish(&idle);
    times_out(idle.clone(), async |pool| _ = pool.room().await);
    times_out(idle.clone(), async |pool| {
        _ = pool.submit_async(async {}).await
    });
    times_out(idle.clone(), async |pool| {
        _ = pool.terminated(DEADLINE).await
    });
    times_out(idle, async |pool| _ = pool.at_rest(DEADLINE).await);

    let full = pool(1, 1, 0).policy(Policy::Discard).build().unwrap();
    let _held = hold(&full);
    times_out(full.clone(), async |pool| {
        _ = pool.submit(|| ()).unwrap().await
    });
    times_out(full, async |pool| _ = pool.execute_async(async {}).await);
}

#[tokio::test]
async fn a_loop_on_the_stop_signal_lets_a_timeout_fire() {
    let pool = pool(1, 1, 0).build().unwrap();
    let body = async {
        stop_signal().await;
        let for_ever = async {
            loop {
                stop_signal().await;
            }
        };
        tokio::time::timeout(Duration::from_millis(5), for_ever)
            .await
            .is_err()
    };
    let task = pool.submit_async(body).await.unwrap();
    rest(&pool);
    task.cancel();
    assert!(tokio::time::timeout(DEADLINE, task).await.unwrap().unwrap());
}

#[tokio::test]
async fn with_no_budget_left_a_single_poll_still_gets_what_is_ready() {
    let pool = pool(1, 1, 1).build().unwrap();
    for _ in 0..300 {
        let task = pool.room().now_or_never().unwrap().unwrap().submit(|| ());
        wait_until_ended(&task);
        task.now_or_never().unwrap().unwrap();
    }
    assert!(!coop::has_budget_remaining());
}

#[test]
fn with_no_budget_left_a_foreign_block_on_still_ends() {
    let pool = pool(1, 1, 1).build().unwrap();
    let inside_a_task = async move {
        let woken = Arc::new(Flag::default());
        let waker = Waker::from(woken.clone());
        let mut yields = 0;
        for _ in 0..300 {
            let mut task = pool.submit(|| ()).unwrap();
            wait_until_ended(&task);
            if task
                .poll_unpin(&mut Context::from_waker(&waker))
                .is_pending()
            {
                yields += 1;
                assert!(woken.0.swap(false, SeqCst));
                assert!(task.poll_unpin(&mut Context::from_waker(&waker)).is_ready());
            }
        }
        assert!(yields > 0);
    };
    current_thread_runtime().block_on(inside_a_task);
}
