//! Tasks with a deadline.

use std::future::pending;
use std::sync::mpsc;
use std::time::Duration;

use bounded_executor::{
    Cause, Executor, Executors, Failure, Moment, Outcome, Policy, TaskError, TimedOut, deadline,
    fallible, named, proxy, stop_requested,
};

use crate::support::*;

const SHORT: Duration = Duration::from_millis(5);

#[track_caller]
fn timed_out<T: std::fmt::Debug, E: std::fmt::Debug>(result: Result<T, TaskError<E>>) -> TimedOut {
    match result {
        Err(TaskError::TimedOut(timed_out)) => timed_out,
        other => panic!("{other:?}"),
    }
}

#[track_caller]
fn reported_timeout(failure: &Failure) -> TimedOut {
    match &failure.cause {
        Cause::Error(error) => *error.downcast_ref().unwrap(),
        Cause::Panic(panic) => panic!("{panic}"),
    }
}

/// On a loaded machine any deadline may pass before the task starts. So `attempt` gets longer and
/// longer limits, until it says that its task had started.
fn until_started(attempt: impl Fn(Duration) -> bool) {
    assert!((0..14).any(|doublings| attempt(SHORT * (1 << doublings))));
}

#[test]
fn a_task_that_ends_in_time_is_like_any_other() {
    let (pool, failures) = with_failures(pool(1, 1, 4));
    for limit in [DEADLINE, Duration::MAX] {
        let large = [7_u8; 20_000];
        let task = pool.submit(deadline(limit, move || large[0])).unwrap();
        assert_eq!(task.join().unwrap(), 7);
        let failing = deadline(limit, fallible(|| Err::<(), _>("no")));
        let failed = pool.submit(failing).unwrap().join();
        assert!(matches!(failed, Err(TaskError::Failed("no"))));
    }
    let counts = finish(&pool);
    assert_eq!(
        (counts.succeeded, counts.failed, counts.timed_out),
        (2, 2, 0)
    );
    assert!(failures.try_recv().is_err());
}

#[test]
fn a_queued_task_times_out_through_every_way_of_submitting_and_never_starts() {
    let (pool, failures) = with_failures(pool(1, 1, 8));
    let held = hold(&pool);
    let closure = || named("job", deadline(SHORT, || panic!("started")));
    let future = || deadline(SHORT, named("job", async { panic!("started") }));
    let room = || pool.try_room().unwrap();
    let runtime = current_thread_runtime();
    let tasks: [bounded_executor::Task<()>; 4] = [
        pool.submit(closure()).unwrap(),
        runtime.block_on(pool.submit_async(future())).unwrap(),
        room().submit(closure()),
        room().submit_async(future()),
    ];
    pool.execute(closure()).unwrap();
    runtime.block_on(pool.execute_async(future())).unwrap();
    room().execute(closure());
    room().execute_async(future());
    for task in tasks {
        let error = task.join().unwrap_err();
        assert_eq!(error.outcome(), Some(Outcome::TimedOut));
        assert_eq!(
            error.to_string(),
            "the task did not start within its deadline of 5ms"
        );
        let failure = failures.recv_timeout(DEADLINE).unwrap();
        assert_eq!(failure.task.as_deref(), Some("job"));
        assert!(!reported_timeout(&failure).started);
    }
    let counts = rest(&pool);
    assert_eq!((counts.timed_out, counts.queued, counts.running), (8, 0, 1));
    held.release();
    let counts = finish(&pool);
    assert_eq!((counts.timed_out, counts.failed), (8, 0));
    assert!(failures.try_recv().is_err());
}

#[test]
fn an_overdue_task_does_not_start_while_the_timer_is_held_up() {
    let (entered, in_handler) = mpsc::channel();
    let (gate, opened) = mpsc::channel::<()>();
    let opened = std::sync::Mutex::new(opened);
    let pool = pool(1, 1, 4).on_failure(move |_| {
        entered.send(()).unwrap();
        _ = opened.lock().unwrap().recv();
    });
    let pool = pool.build().unwrap();
    let held = hold(&pool);
    // From another thread, because a submitter that is slower than the deadline calls the handler.
    let submitter = pool.clone();
    let submitting = std::thread::spawn(move || submitter.execute(deadline(SHORT, || ())).unwrap());
    in_handler.recv_timeout(DEADLINE).unwrap();
    let overdue = pool.submit(deadline(Duration::ZERO, || ())).unwrap();
    held.release();
    assert!(!timed_out(overdue.join()).started);
    drop(gate);
    submitting.join().unwrap();
    assert_eq!(finish(&pool).timed_out, 2);
}

#[test]
fn a_blocked_closure_times_out_and_its_late_failure_is_reported() {
    until_started(|limit| {
        let (sender, events) = mpsc::channel();
        let observed = pool(1, 1, 1).observer(move |event| sender.send(event.moment).unwrap());
        let (pool, failures) = with_failures(observed);
        let (gate, opened) = mpsc::channel::<()>();
        let body = move || {
            _ = opened.recv();
            Err::<(), _>(format!("stop requested: {}", stop_requested()))
        };
        let task = pool.submit(deadline(limit, fallible(body))).unwrap();
        if !timed_out(task.join()).started {
            return false;
        }
        assert_eq!(rest(&pool).running, 1);
        drop(gate);
        let counts = finish(&pool);
        assert_eq!((counts.timed_out, counts.failed), (1, 0));
        let late = Vec::from_iter(failures.try_iter().map(|failure| failure.cause.to_string()));
        assert_eq!(late, ["stop requested: true"]);
        let ended = Moment::Ended(Outcome::TimedOut);
        let moments = Vec::from_iter(events.try_iter());
        assert_eq!(moments, [Moment::Submitted, Moment::Started, ended]);
        true
    });
}

#[test]
fn a_detached_closure_is_reported_while_it_blocks_and_so_is_its_late_panic() {
    until_started(|limit| {
        let (pool, failures) = with_failures(pool(1, 1, 1));
        let (gate, opened) = mpsc::channel::<()>();
        let body = move || opened.recv().unwrap();
        pool.execute(deadline(limit, body)).unwrap();
        let started = reported_timeout(&failures.recv_timeout(DEADLINE).unwrap()).started;
        drop(gate);
        assert_eq!(finish(&pool).timed_out, 1);
        let panics = failures
            .try_iter()
            .filter(|late| matches!(late.cause, Cause::Panic(_)));
        assert_eq!(panics.count(), usize::from(started));
        started
    });
}

#[test]
fn a_running_future_is_dropped_wherever_it_runs() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    for place in ["worker", "worker with no runtime", "tokio", "caller"] {
        until_started(|limit| {
            let (pool, failures) = with_failures(match place {
                "tokio" => Executor::builder("test").tokio_tasks(runtime.handle().clone(), 1),
                _ => pool(1, 1, 0).policy(Policy::CallerRuns),
            });
            let held = (place == "caller").then(|| hold(&pool));
            let (dropped, drops) = mpsc::channel();
            let on_drop = OnDrop(move || dropped.send(()).unwrap());
            let work = deadline(limit, async move {
                let _on_drop = on_drop;
                pending::<()>().await;
            });
            let task = match place {
                "worker with no runtime" => pool.try_room().unwrap().submit_async(work),
                _ => runtime.block_on(pool.submit_async(work)).unwrap(),
            };
            let started = timed_out(runtime.block_on(task)).started;
            drops.recv_timeout(DEADLINE).unwrap();
            drop(held);
            assert_eq!(finish(&pool).timed_out, 1, "{place}");
            assert!(failures.try_recv().is_err());
            started
        });
    }
}

#[test]
fn a_task_that_ends_otherwise_first_keeps_that_outcome() {
    let pool = pool(1, 1, 2).policy(Policy::DiscardOldest).build().unwrap();
    let held = hold(&pool);
    let submit = || pool.submit(deadline(DEADLINE, || ())).unwrap();
    let [discarded, cancelled, abandoned] = [submit(), submit(), submit()];
    cancelled.cancel();
    pool.shutdown_now();
    let outcomes = [discarded, cancelled, abandoned].map(|task| task.join().unwrap_err().outcome());
    let expected = [Outcome::Discarded, Outcome::Cancelled, Outcome::Abandoned];
    assert_eq!(outcomes, expected.map(Some));
    held.release();
    assert_eq!(finish(&pool).timed_out, 0);
}

#[test]
fn an_ended_task_does_not_stay_in_the_timer() {
    let (kept, dropped) = mpsc::channel::<()>();
    let pool = pool(1, 1, 1).on_failure(move |_| _ = kept.send(()));
    let pool = pool.build().unwrap();
    let task = pool.submit(deadline(100 * DEADLINE, || ())).unwrap();
    task.join().unwrap();
    finish(&pool);
    drop(pool);
    let freed = dropped.recv_timeout(DEADLINE);
    assert_eq!(freed, Err(mpsc::RecvTimeoutError::Disconnected));
}

#[test]
fn the_earliest_deadline_counts_and_ends_a_join_that_would_deadlock() {
    let pool = pool(1, 1, 2).build().unwrap();
    let (inner, limit) = (pool.clone(), 20 * SHORT);
    let outer = pool.submit(move || {
        inner.execute(deadline(100 * DEADLINE, || ())).unwrap();
        let work = deadline(100 * DEADLINE, deadline(limit, || ()));
        inner.submit(work).unwrap().join()
    });
    let joined = outer.unwrap().join_timeout(DEADLINE).unwrap().unwrap();
    assert_eq!(timed_out(joined).limit, limit);
}

struct Search;

#[proxy]
impl Search {
    const LIMIT: Duration = SHORT;

    #[submit(deadline = limit, arguments, detached)]
    fn index(&self, limit: Duration) {
        unreachable!("{limit:?}");
    }

    #[submit(deadline = Self::LIMIT)]
    async fn find(&self) -> anyhow::Result<u32> {
        pending().await
    }
}

#[tokio::test]
async fn a_proxied_method_has_a_deadline() {
    let (pool, failures) = with_failures(pool(1, 1, 2));
    let executors = Executors::new([pool]).unwrap();
    let search = SearchProxy::new(Search, &executors).unwrap();
    assert_eq!(timed_out(search.find().await.unwrap().await).limit, SHORT);
    search.index(Duration::ZERO).unwrap();
    assert_eq!(
        failures.recv_timeout(DEADLINE).unwrap().to_string(),
        "index(limit: 0ns) failed on executor \"test\": the task did not start within its deadline of 0ns"
    );
}
