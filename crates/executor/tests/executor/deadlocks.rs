//! Joins that keep their own task from ending, and joins that only seem to.

use std::future::poll_fn;
use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;

use bounded_executor::{Capacity, Executor, Policy, Task, TaskError};
use futures_util::stream::{FuturesUnordered, StreamExt};
use tokio::runtime::Handle;

use crate::support::*;

/// A join that has not given up by then has checked for a deadlock several times.
const SEVERAL_CHECKS: Duration = Duration::from_millis(200);
/// Longer than a future may be idle on a blocked runtime.
const LONG: Duration = Duration::from_secs(4);

type Joined = Result<(), TaskError>;

fn is_deadlock(joined: &Joined, cause: &str) -> bool {
    matches!(joined, Err(error @ TaskError::Deadlock(_)) if error.to_string().contains(cause))
}

/// Has a worker of `pool` join whatever is sent to it.
fn joiner(pool: &Executor) -> (mpsc::Sender<Task<()>>, Task<Joined>) {
    let (send, task) = mpsc::channel::<Task<()>>();
    let joiner = pool.submit(move || task.recv().unwrap().join()).unwrap();
    rest(pool);
    (send, joiner)
}

/// Has the one worker of `pool` join a task queued behind it, and shows that it goes on waiting.
fn undisturbed<T>(pool: &Executor, before: impl FnOnce(&Task<()>) -> T) -> (Task<Joined>, T) {
    let ((send, joiner), inner) = (joiner(pool), pool.submit(|| ()).unwrap());
    let kept = before(&inner);
    send.send(inner).unwrap();
    (joiner.join_timeout(SEVERAL_CHECKS).unwrap_err(), kept)
}

fn result(joiner: Task<Joined>) -> Joined {
    joiner.join_timeout(DEADLINE).unwrap().unwrap()
}

#[test]
fn when_every_worker_joins_its_own_queue_one_gives_up_and_every_task_runs() {
    for (threads, max, queue) in [
        (1, 1, Capacity::Bounded(9)),
        (3, 3, Capacity::Bounded(9)),
        (2, 9, Capacity::Unbounded),
    ] {
        let pool = pool(threads, max, queue).build().unwrap();
        let all_started = Arc::new(Barrier::new(threads));
        let outer = (0..threads).map(|_| {
            let (own, all_started) = (pool.clone(), all_started.clone());
            let body = move || {
                all_started.wait();
                own.submit(|| ()).unwrap().join()
            };
            pool.submit(body).unwrap()
        });
        let results = Vec::from_iter(outer).into_iter().map(result);
        let errors = Vec::from_iter(results.filter(Result::is_err));
        assert!(
            errors.len() == 1 && is_deadlock(&errors[0], "every worker"),
            "{errors:?}"
        );
        assert_eq!(finish(&pool).succeeded, 2 * threads as u64);
    }
}

#[test]
fn of_two_pools_that_join_each_other_one_gives_up_and_a_bystander_does_not() {
    let [first, second, third] = [(); 3].map(|()| pool(1, 1, 9).build().unwrap());
    let joiners = [&third, &first, &second].map(joiner);
    for ((send, _), target) in joiners.iter().zip([&first, &second, &first]) {
        send.send(target.submit(|| ()).unwrap()).unwrap();
    }
    let [bystander, first, second] = joiners.map(|(_, joiner)| result(joiner).is_err());
    assert!(!bystander && first != second);
}

#[test]
fn a_task_that_joins_itself_gives_up() {
    let pool = pool(2, 2, 0).build().unwrap();
    let ((send, own), (report, joined)) = (mpsc::channel::<Task<()>>(), mpsc::channel());
    let task = pool.submit(move || report.send(own.recv().unwrap().join()).unwrap());
    send.send(task.unwrap()).unwrap();
    assert!(is_deadlock(
        &joined.recv_timeout(DEADLINE).unwrap(),
        "every worker"
    ));
}

#[test]
fn a_join_waits_for_another_worker_and_for_a_timed_join() {
    let pool = pool(2, 2, 9).build().unwrap();
    let held = hold(&pool);
    let (waiting, ()) = undisturbed(&pool, |_| ());
    held.release();
    result(waiting).unwrap();

    let (send, task) = mpsc::channel::<Task<()>>();
    pool.execute(move || _ = task.recv().unwrap().join_timeout(DEADLINE))
        .unwrap();
    let (waiting, canceller) = undisturbed(&pool, |_| {
        let timed = pool.submit(|| ()).unwrap();
        let canceller = timed.canceller();
        send.send(timed).unwrap();
        canceller
    });
    canceller.cancel();
    result(waiting).unwrap();
}

#[test]
fn a_join_waits_while_a_canceller_exists() {
    let pool = pool(1, 1, 9).build().unwrap();
    let (waiting, canceller) = undisturbed(&pool, Task::canceller);
    canceller.cancel();
    assert!(matches!(result(waiting), Err(TaskError::Cancelled)));
    let (waiting, canceller) = undisturbed(&pool, Task::canceller);
    drop(canceller);
    assert!(is_deadlock(&result(waiting), "every worker"));
}

#[test]
fn a_join_waits_while_a_submission_could_move_the_queue() {
    let growing = pool(1, 2, 1).build().unwrap();
    let (waiting, ()) = undisturbed(&growing, |_| ());
    growing.execute(|| ()).unwrap();
    result(waiting).unwrap();

    let evicting = pool(1, 1, 1).policy(Policy::DiscardOldest).build().unwrap();
    let (waiting, ()) = undisturbed(&evicting, |_| ());
    evicting.execute(|| ()).unwrap();
    assert!(matches!(result(waiting), Err(TaskError::Discarded)));

    let closing = pool(1, 2, 1).build().unwrap();
    let (waiting, ()) = undisturbed(&closing, |_| ());
    closing.shutdown();
    assert!(is_deadlock(&result(waiting), "every worker"));
}

async fn needs_a_timer() {
    tokio::time::sleep(Duration::from_millis(1)).await;
}

/// Runs `test` on the thread of a current-thread runtime, with a pool of one thread.
fn on_runtime(test: impl AsyncFnOnce(Executor) -> Joined + Send + 'static) -> Joined {
    in_time(|| current_thread_runtime().block_on(test(pool(1, 1, 9).build().unwrap())))
}

#[test]
fn a_join_that_blocks_the_futures_runtime_gives_up_and_the_future_goes_on() {
    let joined = on_runtime(async |pool| {
        let joined = pool.submit_async(needs_a_timer()).await.unwrap().join();
        pool.shutdown();
        pool.terminated(DEADLINE).await.unwrap();
        assert_eq!(pool.snapshot().succeeded, 1);
        joined
    });
    assert!(is_deadlock(&joined, "tokio runtime"));
}

#[test]
fn a_join_of_a_closure_queued_behind_such_a_future_gives_up() {
    let joined = on_runtime(async |pool| {
        pool.execute_async(needs_a_timer()).await.unwrap();
        pool.submit(|| ()).unwrap().join()
    });
    assert!(is_deadlock(&joined, "tokio runtime"));
}

#[test]
fn a_join_of_a_tokio_task_on_the_only_worker_of_its_runtime_gives_up() {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .build()
        .unwrap();
    let join = runtime.spawn(async {
        let tasks = Executor::builder("test")
            .tokio_tasks(Handle::current(), 2)
            .build()
            .unwrap();
        tasks.submit(|| ()).unwrap().join().unwrap();
        tasks.submit_async(async {}).await.unwrap().join()
    });
    assert!(is_deadlock(
        &in_time(move || runtime.block_on(join).unwrap()),
        "tokio runtime"
    ));
}

#[test]
fn a_join_on_the_runtimes_thread_waits_for_a_future_that_does_not_need_it() {
    on_runtime(async |own| {
        let other = pool(1, 1, 0).build().unwrap();
        let awaits_a_task = async move {
            let slow = other.submit(|| std::thread::sleep(LONG));
            slow.unwrap().await.unwrap();
        };
        own.submit_async(awaits_a_task).await.unwrap().join()
    })
    .unwrap();
}

#[test]
fn a_join_on_a_blocking_thread_waits_while_the_runtime_is_busy() {
    on_runtime(async |pool| {
        let task = pool.submit_async(needs_a_timer()).await.unwrap();
        let join = tokio::task::spawn_blocking(|| task.join());
        std::thread::sleep(LONG);
        join.await.unwrap()
    })
    .unwrap();
}

/// Joins `wait`, which is given another pool whose one worker is busy for long with the given task.
fn join_of_a_wait_for<F>(wait: impl FnOnce(Executor, Task<()>) -> F + Send + 'static) -> Joined
where
    F: Future<Output = ()> + Send + 'static,
{
    on_runtime(async |own| {
        let other = pool(1, 1, 0).build().unwrap();
        let slow = other.submit(|| std::thread::sleep(LONG)).unwrap();
        own.submit_async(wait(other, slow)).await.unwrap().join()
    })
}

#[test]
fn a_join_on_the_runtimes_thread_waits_for_a_future_that_awaits_room() {
    join_of_a_wait_for(async |other, _| drop(other.room().await.unwrap())).unwrap();
}

#[test]
fn a_join_on_the_runtimes_thread_waits_for_a_future_that_awaits_termination() {
    join_of_a_wait_for(async |other, _| {
        other.shutdown();
        other.terminated(DEADLINE).await.unwrap();
    })
    .unwrap();
}

#[test]
fn a_join_on_the_runtimes_thread_waits_for_a_future_that_polls_only_woken_tasks() {
    join_of_a_wait_for(async |_, slow| {
        let second_pool = pool(1, 1, 0).build().unwrap();
        let (gate, opened) = mpsc::channel::<()>();
        let quick = second_pool.submit(move || _ = opened.recv()).unwrap();
        let mut tasks = FuturesUnordered::from_iter([slow, quick]);
        let mut gate = Some(gate);
        while let Some(result) = poll_fn(|context| {
            let next = tasks.poll_next_unpin(context);
            // Both tasks have been polled by now, so the quick one may end.
            drop(gate.take());
            next
        })
        .await
        {
            result.unwrap();
        }
    })
    .unwrap();
}
