//! loom models. Each runs the real pool under every interleaving with up to two preemptions
//! (`LOOM_MAX_PREEMPTIONS` raises that), and fails on a deadlock or an unordered access to a cell.
//!
//! No timeout ever fires under loom. A keep-alive of zero needs none, so expiry is modelled too.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Waker};
use std::time::Duration;

use loom::sync::mpsc;
use loom::thread;

use crate::{Builder, Cancellation, Executor, Policy, Reason, Snapshot, TaskError, fallible};

const FOR_EVER: Duration = Duration::MAX;

fn model(check: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(2);
    builder.max_branches = 10_000;
    builder.check(check);
}

fn pool(threads: usize, queue: usize) -> Builder {
    // loom's default stack is too small for unoptimised code.
    Executor::builder("model")
        .threads(threads)
        .queue(queue)
        .stack_size(1 << 15)
}

fn finish(pool: &Executor) -> Snapshot {
    pool.shutdown();
    pool.wait_terminated(FOR_EVER).unwrap();
    let counts = pool.snapshot();
    assert!(
        counts.balances() && counts.queued == 0 && counts.running == 0,
        "{counts:?}"
    );
    counts
}

fn beside<T: Send + 'static>(pool: &Executor, act: fn(&Executor) -> T) -> thread::JoinHandle<T> {
    let pool = pool.clone();
    thread::Builder::new()
        .stack_size(1 << 15)
        .spawn(move || act(&pool))
        .unwrap()
}

/// Holds the only worker until the sender is used.
fn occupy(pool: &Executor) -> mpsc::Sender<()> {
    let (release, released) = mpsc::channel();
    pool.execute(move || released.recv().unwrap()).unwrap();
    release
}

#[test]
fn a_worker_falling_asleep_never_misses_a_task() {
    model(|| {
        let pool = pool(1, 1).build().unwrap();
        pool.prestart();
        assert_eq!(pool.submit(|| 1).unwrap().join().unwrap(), 1);
        assert_eq!(finish(&pool).succeeded, 1);
    });
}

#[test]
fn two_tasks_that_need_each_other_get_both_workers() {
    model(|| {
        let pool = pool(2, 2).build().unwrap();
        pool.prestart();
        let (send, receive) = mpsc::channel();
        let first = pool.submit(move || receive.recv().unwrap()).unwrap();
        pool.execute(move || send.send(7).unwrap()).unwrap();
        assert_eq!(first.join().unwrap(), 7);
    });
}

#[test]
fn a_resolved_handle_means_a_free_worker() {
    model(|| {
        let pool = pool(1, 0).build().unwrap();
        for _ in 0..2 {
            pool.submit(|| ()).unwrap().join().unwrap();
        }
        assert_eq!(finish(&pool).refused, 0);
    });
}

#[test]
fn the_last_worker_expiring_strands_and_refuses_nothing() {
    model(|| {
        let pool = pool(1, 0)
            .core(0)
            .keep_alive(Duration::ZERO)
            .build()
            .unwrap();
        for _ in 0..2 {
            pool.submit(|| ()).unwrap().join().unwrap();
        }
        assert_eq!(finish(&pool).succeeded, 2);
    });
}

#[test]
fn cancel_and_start_have_one_winner() {
    model(|| {
        let (pool, witness) = (pool(1, 1).build().unwrap(), Arc::new(()));
        let captured = Arc::clone(&witness);
        let task = pool.submit(move || drop(captured)).unwrap();
        let stopped = task.cancel() == Cancellation::Stopped;
        assert_eq!(matches!(task.join(), Err(TaskError::Cancelled)), stopped);
        assert_eq!(Arc::strong_count(&witness), 1);
        assert_eq!(finish(&pool).cancelled, u64::from(stopped));
    });
}

#[test]
fn a_cancel_from_another_thread_wakes_the_reader() {
    model(|| {
        let pool = pool(1, 1).build().unwrap();
        let release = occupy(&pool);
        let task = pool.submit(|| ()).unwrap();
        let canceller = task.canceller();
        let other = thread::spawn(move || canceller.cancel());
        assert!(matches!(task.join(), Err(TaskError::Cancelled)));
        assert_eq!(other.join().unwrap(), Cancellation::Stopped);
        release.send(()).unwrap();
    });
}

#[test]
fn a_failure_racing_its_dropped_handle_is_reported_once() {
    model(|| {
        let reports = Arc::new(AtomicUsize::new(0));
        let counted = Arc::clone(&reports);
        let pool = pool(1, 1)
            .on_failure(move |_| _ = counted.fetch_add(1, Relaxed))
            .build()
            .unwrap();
        drop(pool.submit(fallible(|| Err::<(), _>("broken"))).unwrap());
        finish(&pool);
        assert_eq!(reports.load(Relaxed), 1);
    });
}

#[test]
fn replacing_the_waker_loses_no_wake_up() {
    model(|| {
        let pool = pool(1, 1).build().unwrap();
        let mut task = pool.submit(|| String::from("value")).unwrap();
        let result =
            match std::pin::Pin::new(&mut task).poll(&mut Context::from_waker(Waker::noop())) {
                std::task::Poll::Ready(result) => result,
                std::task::Poll::Pending => task.join(),
            };
        assert_eq!(result.unwrap(), "value");
    });
}

#[test]
fn a_task_racing_shutdown_is_refused_or_run() {
    model(|| {
        let pool = pool(1, 1).build().unwrap();
        pool.prestart();
        let closer = beside(&pool, Executor::shutdown);
        match pool.submit(|| ()) {
            Ok(task) => task.join().unwrap(),
            Err(refusal) => assert_eq!(refusal.reason(), Reason::ShutDown),
        }
        closer.join().unwrap();
        assert_eq!(finish(&pool).submitted, 1);
    });
}

#[test]
fn a_task_racing_stop_resolves_though_the_worker_is_stuck() {
    model(|| {
        let pool = pool(1, 1).build().unwrap();
        let release = occupy(&pool);
        pool.wait_at_rest(FOR_EVER).unwrap();
        let stopper = beside(&pool, Executor::shutdown_now);
        if let Ok(task) = pool.submit(|| ()) {
            assert!(matches!(task.join(), Err(TaskError::Abandoned)));
        }
        stopper.join().unwrap();
        release.send(()).unwrap();
        assert_eq!(finish(&pool).succeeded, 1);
    });
}

#[test]
fn a_waiter_for_room_is_woken_by_a_free_worker() {
    model(|| {
        let pool = pool(1, 0).build().unwrap();
        pool.execute(|| ()).unwrap();
        pool.wait_for_room(FOR_EVER).unwrap().execute(|| ());
        assert_eq!(finish(&pool).succeeded, 2);
    });
}

#[test]
fn a_room_dropped_during_shutdown_lets_its_worker_go() {
    model(|| {
        let pool = pool(1, 0).build().unwrap();
        pool.prestart();
        let room = pool.wait_for_room(FOR_EVER).unwrap();
        pool.shutdown();
        drop(room);
        assert_eq!(finish(&pool).cancelled, 1);
    });
}

#[test]
fn eviction_racing_the_worker_ends_each_task_once() {
    model(|| {
        let pool = pool(1, 1).policy(Policy::DiscardOldest).build().unwrap();
        (0..3).for_each(|_| pool.execute(|| ()).unwrap());
        let counts = finish(&pool);
        assert_eq!(counts.succeeded + counts.discarded, 3);
    });
}

#[test]
fn rest_is_signalled_and_exact() {
    model(|| {
        let pool = pool(1, 1).build().unwrap();
        pool.execute(|| ()).unwrap();
        pool.submit(|| ()).unwrap().join().unwrap();
        let release = occupy(&pool);
        pool.wait_at_rest(FOR_EVER).unwrap();
        let counts = pool.snapshot();
        assert_eq!((counts.succeeded, counts.running, counts.queued), (2, 1, 0));
        release.send(()).unwrap();
    });
}
