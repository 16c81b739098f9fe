use std::sync::Arc;
use std::time::Duration;

use bounded_executor::{Cancellation, Policy, Reason, TaskError, fallible, stop_signal};
use futures_util::FutureExt;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use crate::support::*;

#[tokio::test]
async fn a_worker_drives_a_future_on_the_runtime_that_submitted_it() {
    let pool = pool(1, 1, 1).build().unwrap();
    let body = async {
        tokio::time::timeout(Duration::from_millis(1), std::future::pending::<()>())
            .await
            .unwrap_err();
        (thread_name(), Handle::current().id())
    };
    assert_eq!(
        pool.submit_async(body).await.unwrap().await.unwrap(),
        ("test-1".into(), Handle::current().id())
    );
}

#[tokio::test]
async fn a_pending_future_holds_its_worker() {
    let (pool, (send, receive)) = (pool(1, 1, 0).build().unwrap(), oneshot::channel::<()>());
    let task = pool.submit_async(fallible(receive)).await.unwrap();
    assert_eq!(
        pool.execute_async(async {}).await.unwrap_err().reason(),
        Reason::Full
    );
    drop(send);
    assert!(matches!(task.await, Err(TaskError::Failed(_))));
}

#[test]
fn a_future_runs_with_no_runtime() {
    let (pool, (send, receive)) = (pool(1, 1, 0).build().unwrap(), oneshot::channel());
    let task = pool.submit_async(receive).now_or_never().unwrap().unwrap();
    rest(&pool);
    send.send(4).unwrap();
    assert_eq!(task.join().unwrap(), Ok(4));
}

#[tokio::test]
async fn cancel_and_stop_signal_a_started_future_and_never_drop_it() {
    let pool = pool(2, 2, 0).build().unwrap();
    let body = || stop_signal().map(|()| "tidied up");
    let (first, second) = (
        pool.submit_async(body()).await.unwrap(),
        pool.submit_async(body()).await.unwrap(),
    );
    rest(&pool);
    assert_eq!(first.cancel(), Cancellation::StillRunning);
    assert_eq!(first.await.unwrap(), "tidied up");
    assert_eq!(rest(&pool).running, 1);
    pool.shutdown_now();
    assert_eq!(second.await.unwrap(), "tidied up");
}

#[tokio::test]
async fn caller_runs_awaits_the_future_inside_the_submission() {
    tokio::task_local!(static REQUEST: u32);
    let pool = pool(1, 1, 0).policy(Policy::CallerRuns).build().unwrap();
    let _held = hold(&pool);
    let body = tokio::task::yield_now().map(|()| (thread_name(), REQUEST.get()));
    let task = REQUEST.scope(7, pool.submit_async(body)).await.unwrap();
    assert_eq!(task.now_or_never().unwrap().unwrap(), (thread_name(), 7));
    let panicking = pool.submit_async(async { panic!("boom") }).await.unwrap();
    assert!(matches!(panicking.await, Err(TaskError::Panicked(_))));
}

#[test]
fn dropping_a_caller_run_submission_cancels_its_task() {
    let (pool, witness) = (
        pool(1, 1, 0).policy(Policy::CallerRuns).build().unwrap(),
        Arc::new(()),
    );
    let (held, captured) = (hold(&pool), witness.clone());
    let mut submission = Box::pin(pool.submit_async(std::future::pending().map(|()| captured)));
    assert!(poll_once(&mut submission).is_pending());
    assert_eq!(rest(&pool).running, 2);
    drop(submission);
    held.release();
    let counts = finish(&pool);
    assert_eq!(
        (
            counts.cancelled,
            counts.ran_on_caller,
            Arc::strong_count(&witness)
        ),
        (1, 1, 1)
    );
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_foreign_block_on_inside_a_tokio_task_is_woken() {
    struct Unblock(std::sync::mpsc::Sender<()>);
    impl std::task::Wake for Unblock {
        fn wake(self: Arc<Self>) {
            let _ = self.0.send(());
        }
    }

    let pool = pool(1, 1, 1).build().unwrap();
    let inside = async move {
        for _ in 0..20 {
            // An await that has ended makes the next one on this thread spin first.
            let quick = pool.submit(|| ()).unwrap();
            rest(&pool);
            quick.await.unwrap();
            let (held, mut task, (wake, woken)) = (
                hold(&pool),
                pool.submit(|| ()).unwrap(),
                std::sync::mpsc::channel(),
            );
            assert!(
                task.poll_unpin(&mut std::task::Context::from_waker(
                    &Arc::new(Unblock(wake)).into()
                ))
                .is_pending()
            );
            held.release();
            woken.recv_timeout(DEADLINE).unwrap();
            tokio::task::yield_now().await;
        }
    };
    tokio::spawn(inside).await.unwrap();
}

/// Quick exchanges make the worker spin, with a waker of its own in front of tokio's.
#[tokio::test(flavor = "multi_thread")]
async fn a_future_misses_no_wake_up_in_many_quick_exchanges() {
    let (ask, mut questions) = tokio::sync::mpsc::channel(1);
    let (answer, mut answers) = tokio::sync::mpsc::channel(1);
    tokio::spawn(async move {
        while let Some(n) = questions.recv().await {
            answer.send(n + 1).await.unwrap();
        }
    });
    let exchanges = if cfg!(miri) { 20 } else { 5000 };
    let pool = pool(1, 1, 1).build().unwrap();
    let count = async move {
        let mut n = 0;
        for _ in 0..exchanges {
            ask.send(n).await.unwrap();
            n = answers.recv().await.unwrap();
        }
        n
    };
    let task = pool.submit_async(count).await.unwrap();
    assert_eq!(task.await.unwrap(), exchanges);
}
