//! The route that each task's first event reports.

use std::sync::mpsc::{self, Receiver};

use bounded_executor::Route::{self, *};
use bounded_executor::{Builder, Executor, Policy, Reason};

use crate::support::*;

/// The route, then the threads and the queue's length.
type Seen = (Route, usize, usize);

fn observed(builder: Builder) -> (Executor, Receiver<Seen>) {
    let (send, seen) = mpsc::channel();
    let builder = builder.observer(move |event| {
        if let Some(placed) = event.placement {
            _ = send.send((placed.route, placed.threads, placed.queue_len));
        }
    });
    (builder.build().unwrap(), seen)
}

/// Holds `tasks` tasks, and offers one more.
fn routes(builder: Builder, tasks: usize) -> Vec<Seen> {
    let (pool, seen) = observed(builder);
    let _held = Vec::from_iter((0..tasks).map(|_| hold(&pool)));
    _ = pool.execute(|| ());
    seen.try_iter().collect()
}

#[test]
fn routes_follow_the_order_of_admission() {
    let rest = [
        (Queue, 1, 1),
        (ExtraThread, 2, 1),
        (Refused(Reason::Full), 2, 1),
    ];
    for (core, first) in [(1, CoreThread), (0, FirstThread)] {
        let seen = routes(pool(core, 2, 1), 3);
        assert_eq!((seen[0], &seen[1..]), ((first, 1, 0), &rest[..]));
    }
}

#[test]
fn each_policy_has_its_route() {
    for (policy, route) in [
        (Policy::CallerRuns, Caller),
        (Policy::Discard, Discarded),
        (Policy::DiscardOldest, EvictingOldest),
    ] {
        assert_eq!(routes(pool(1, 1, 1).policy(policy), 2)[2], (route, 1, 1));
    }
}

#[test]
fn executors_that_are_no_pool_have_their_routes() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let builder = || Executor::builder("test");
    assert_eq!(
        routes(builder().thread_per_task(2), 1),
        [(OwnThread, 1, 0), (OwnThread, 2, 0)]
    );
    assert_eq!(
        routes(builder().tokio_tasks(runtime.handle().clone(), 2), 0),
        [(Tokio, 0, 0)]
    );
}

#[test]
fn a_task_that_enters_through_a_room_has_its_real_route() {
    let (pool, seen) = observed(pool(1, 1, 2));
    pool.try_room().unwrap().submit(|| ()).join().unwrap();
    let unused = pool.try_room().unwrap();
    let held = hold(&pool);
    unused.execute(|| ());
    held.release();
    finish(&pool);
    pool.execute(|| ()).unwrap_err();
    let routes = Vec::from_iter(seen.try_iter().map(|(route, ..)| route));
    assert_eq!(
        routes,
        [CoreThread, IdleThread, Queue, Refused(Reason::ShutDown)]
    );
}
