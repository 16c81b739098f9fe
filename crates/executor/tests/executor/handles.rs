use std::sync::{Arc, mpsc};
use std::time::Duration;

use bounded_executor::{
    BoxError, Cancellation, Canceller, Cause, Executor, Panic, TaskError, TaskState, fallible,
    named, stop_requested,
};
use futures_util::future::{self, FutureExt, TryFutureExt};

use crate::support::*;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("order {0} is invalid")]
struct Invalid(u32);

#[test]
fn values_of_any_size_and_alignment_come_back() {
    #[derive(Clone, Copy, PartialEq, Debug)]
    #[repr(align(256))]
    struct Aligned(u8);

    let (pool, large, aligned) = (pool(1, 1, 9).build().unwrap(), [7u64; 64], Aligned(9));
    pool.submit(|| ()).unwrap().join().unwrap();
    assert_eq!(pool.submit(move || large).unwrap().join().unwrap(), large);
    assert_eq!(
        pool.submit(move || aligned).unwrap().join().unwrap(),
        aligned
    );
    pool.execute(move || {
        assert_eq!(
            (large[63], std::ptr::from_ref(&aligned).addr() % 256),
            (7, 0)
        )
    })
    .unwrap();
    assert_eq!(finish(&pool).succeeded, 4);
}

#[test]
fn a_typed_error_and_a_panic_payload_reach_the_reader_and_not_the_handler() {
    let (pool, failures) = with_failures(pool(1, 1, 9));
    let error = pool
        .submit(fallible(|| Err::<(), _>(Invalid(31))))
        .unwrap()
        .join();
    assert!(matches!(error, Err(TaskError::Failed(Invalid(31)))));
    let Err(TaskError::Panicked(panic)) =
        pool.submit(|| std::panic::panic_any(31u8)).unwrap().join()
    else {
        panic!()
    };
    assert_eq!(panic.into_payload().downcast_ref(), Some(&31u8));
    assert_eq!((finish(&pool).failed, failures.try_iter().count()), (2, 0));
}

#[test]
fn every_error_passes_into_anyhow() {
    let pool = pool(1, 1, 0).build().unwrap();
    let text = |attempt: &dyn Fn() -> anyhow::Result<()>| attempt().unwrap_err().to_string();
    let nested = || Err(anyhow::anyhow!("inner").context("outer"));
    assert_eq!(
        text(&|| Ok(pool.submit(fallible(nested))?.join()?)),
        "the task failed: outer: inner"
    );
    assert_eq!(
        text(&|| Ok(pool.submit(|| panic!("boom"))?.join()?)),
        "the task panicked: boom"
    );
    assert_eq!(
        text(&|| Ok(pool
            .submit(fallible(|| Err(String::from("text"))))?
            .join()?)),
        "the task failed: text"
    );
    pool.shutdown();
    let holding_a_cell = || {
        let not_sync = std::cell::Cell::new(());
        Ok(pool.execute(move || not_sync.get())?)
    };
    assert!(text(&holding_a_cell).contains("it is shut down"));
}

#[test]
fn the_cause_is_in_the_chain_of_sources() {
    fn holds<C: std::error::Error + 'static>(error: impl Into<anyhow::Error>) -> bool {
        error.into().chain().any(|cause| cause.is::<C>())
    }
    fn failure_of<E: Into<BoxError> + Send + 'static>(pool: &Executor, error: E) -> TaskError<E> {
        pool.submit(fallible(|| Err::<(), _>(error)))
            .unwrap()
            .join()
            .unwrap_err()
    }

    let (pool, failures) = with_failures(pool(1, 1, 9));
    let with_context = anyhow::Error::from(Invalid(1)).context("outer");
    assert!(holds::<Invalid>(failure_of(&pool, with_context)));
    assert!(holds::<Invalid>(failure_of(
        &pool,
        BoxError::from(Invalid(1))
    )));
    assert!(holds::<Invalid>(failure_of(&pool, Invalid(1)).boxed()));
    assert!(holds::<std::io::Error>(failure_of(
        &pool,
        std::io::Error::other("disk")
    )));
    assert!(holds::<Panic>(
        pool.submit(|| panic!("boom")).unwrap().join().unwrap_err()
    ));
    pool.execute(fallible(|| Err(Invalid(1)))).unwrap();
    assert!(holds::<Invalid>(failures.recv_timeout(DEADLINE).unwrap()));
}

#[test]
fn a_timed_out_join_gives_the_handle_back() {
    let pool = pool(1, 1, 1).build().unwrap();
    let held = hold(&pool);
    let task = pool
        .submit(|| 5)
        .unwrap()
        .join_timeout(Duration::from_millis(1))
        .unwrap_err();
    held.release();
    assert_eq!(task.join_timeout(Duration::MAX).unwrap().unwrap(), 5);
}

#[test]
fn a_cancelled_task_never_runs_and_keeps_its_slot() {
    let (pool, witness) = (pool(1, 1, 1).build().unwrap(), Arc::new(()));
    let (held, captured) = (hold(&pool), witness.clone());
    let task = pool.submit(move || unreachable!("{captured:?}")).unwrap();
    assert_eq!([task.cancel(), task.cancel()], [Cancellation::Stopped; 2]);
    assert_eq!(
        (task.state(), Arc::strong_count(&witness)),
        (TaskState::Ended, 1)
    );
    assert!(matches!(
        task.join_timeout(Duration::ZERO),
        Ok(Err(TaskError::Cancelled))
    ));
    let counts = rest(&pool);
    assert_eq!(
        (counts.cancelled, counts.queued, counts.queue_len),
        (1, 0, 1)
    );
    assert!(pool.execute(|| ()).is_err());
    held.release();
    assert_eq!(finish(&pool).succeeded, 1);
}

#[test]
fn a_running_task_sees_the_request_and_keeps_its_result() {
    let (pool, (go, gate)) = (pool(1, 1, 1).build().unwrap(), mpsc::channel());
    let task = pool
        .submit(move || gate.recv().map(|()| stop_requested()))
        .unwrap();
    rest(&pool);
    let canceller = task.canceller();
    assert_eq!(
        (canceller.cancel(), task.state()),
        (Cancellation::StillRunning, TaskState::Running)
    );
    go.send(()).unwrap();
    assert_eq!(task.join().unwrap(), Ok(true));
    assert_eq!(canceller.clone().cancel(), Cancellation::AlreadyEnded);
    assert!(!pool.submit(stop_requested).unwrap().join().unwrap() && !stop_requested());
    assert_eq!(finish(&pool).cancelled, 0);
}

#[test]
fn a_canceller_wakes_a_blocked_reader() {
    let pool = pool(1, 1, 1).build().unwrap();
    let (_held, task) = (hold(&pool), pool.submit(|| ()).unwrap());
    let canceller = task.canceller();
    let reader = std::thread::spawn(|| task.join());
    canceller.cancel();
    assert!(matches!(reader.join().unwrap(), Err(TaskError::Cancelled)));
}

#[test]
fn an_unread_failure_reaches_the_handler_however_the_handle_went() {
    let (pool, failures) = with_failures(pool(1, 1, 9));
    let failing = |name| named(name, fallible(|| Err::<(), _>(Invalid(1))));
    let held = hold(&pool);
    pool.execute(failing("detached")).unwrap();
    drop(pool.submit(failing("dropped before")).unwrap());
    let late = pool.submit(failing("dropped after")).unwrap();
    held.release();
    finish(&pool);
    drop(late);
    let failures: Vec<_> = failures.try_iter().collect();
    let names: Vec<_> = failures
        .iter()
        .map(|failure| failure.task.as_deref().unwrap())
        .collect();
    assert_eq!(names, ["detached", "dropped before", "dropped after"]);
    assert_eq!(
        failures[0].to_string(),
        "detached failed on executor \"test\": order 1 is invalid"
    );
    assert!(
        matches!(&failures[2].cause, Cause::Error(error) if error.downcast_ref() == Some(&Invalid(1)))
    );
}

#[test]
fn an_unread_value_is_dropped() {
    let (pool, witness) = (pool(1, 1, 9).build().unwrap(), Arc::new(()));
    let [early, late] =
        [witness.clone(), witness.clone()].map(|value| pool.submit(|| value).unwrap());
    drop(early);
    finish(&pool);
    drop(late);
    assert_eq!(Arc::strong_count(&witness), 1);
}

#[test]
fn the_handler_runs_before_the_worker_is_free() {
    let ((enter, entered), (leave, left)) = (mpsc::channel(), mpsc::channel::<()>());
    let left = std::sync::Mutex::new(left);
    let handler = move |_| _ = (enter.send(thread_name()), left.lock().unwrap().recv());
    let pool = pool(1, 1, 0).on_failure(handler).build().unwrap();
    pool.execute(fallible(|| Err("failed"))).unwrap();
    assert_eq!(entered.recv().unwrap(), "test-1");
    assert!(pool.execute(|| ()).is_err());
    drop(leave);
}

#[tokio::test]
async fn handles_compose_with_ordinary_combinators() {
    let pool = pool(2, 2, 9).build().unwrap();
    let half = |n: u32| {
        pool.submit(fallible(move || {
            if n.is_multiple_of(2) {
                Ok(n / 2)
            } else {
                Err(Invalid(n))
            }
        }))
        .unwrap()
    };
    assert_eq!(
        future::try_join(half(2), half(4))
            .map_ok(|(a, b)| a + b)
            .await
            .unwrap(),
        3
    );
    assert_eq!(
        future::join_all([2, 3].map(|n| half(n).map(Result::ok))).await,
        [Some(1), None]
    );
    assert_eq!(future::select_ok([half(1), half(8)]).await.unwrap().0, 4);
    assert_eq!(half(1).unwrap_or_else(|_| 0).await, 0);
}

#[test]
fn an_unread_value_is_dropped_before_the_worker_is_free() {
    let (pool, (go, gate), (send, inner)) = (
        pool(1, 2, 0).build().unwrap(),
        mpsc::channel::<()>(),
        mpsc::channel(),
    );
    let own = pool.clone();
    let value = OnDrop(move || {
        send.send(own.submit(thread_name).unwrap().join().unwrap())
            .unwrap()
    });
    drop(pool.submit(move || (gate.recv(), value)).unwrap());
    drop(go);
    assert_eq!(inner.recv_timeout(DEADLINE).unwrap(), "test-2");
}

#[test]
fn a_task_being_abandoned_is_never_said_to_be_running() {
    let (pool, (give, given), (send, said)) = (
        pool(1, 1, 1).build().unwrap(),
        mpsc::channel::<Canceller>(),
        mpsc::channel(),
    );
    let _held = hold(&pool);
    let cancels_itself = OnDrop(move || send.send(given.recv().unwrap().cancel()).unwrap());
    let task = pool.submit(|| drop(cancels_itself)).unwrap();
    give.send(task.canceller()).unwrap();
    pool.shutdown_now();
    assert_eq!(said.recv().unwrap(), Cancellation::AlreadyEnded);
    assert!(matches!(task.join(), Err(TaskError::Abandoned)));
}
