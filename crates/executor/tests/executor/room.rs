use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll};
use std::time::Duration;

use bounded_executor::{Executor, Policy, Reason, TaskError};

use crate::support::*;

#[test]
fn a_blocking_wait_ends_with_room_or_at_its_deadline() {
    let pool = pool(1, 1, 0).policy(Policy::Discard).build().unwrap();
    let held = hold(&pool);
    assert_eq!(
        pool.wait_for_room(Duration::from_millis(1))
            .unwrap_err()
            .reason(),
        Reason::TimedOut
    );
    drop(held);
    assert_eq!(
        pool.wait_for_room(DEADLINE)
            .unwrap()
            .submit(|| 1)
            .join()
            .unwrap(),
        1
    );
    let counts = finish(&pool);
    assert_eq!(
        (counts.submitted, counts.refused, counts.discarded),
        (3, 1, 0)
    );
}

#[test]
fn a_waiter_counts_only_once_it_is_admitted_or_gives_up() {
    let pool = pool(1, 1, 0).build().unwrap();
    let _held = hold(&pool);
    let mut waiting = Box::pin(pool.room());
    assert!(poll_once(&mut waiting).is_pending());
    assert_eq!(rest(&pool).submitted, 1);
    drop(waiting);
    assert_eq!((rest(&pool).submitted, rest(&pool).cancelled), (2, 1));
}

#[test]
fn a_woken_waiter_that_is_dropped_passes_its_turn_on() {
    let (pool, woken) = (pool(1, 1, 0).build().unwrap(), Arc::new(Flag::default()));
    let held = hold(&pool);
    let (mut first, mut second) = (Box::pin(pool.room()), Box::pin(pool.room()));
    assert!(poll_once(&mut first).is_pending());
    assert!(
        second
            .as_mut()
            .poll(&mut Context::from_waker(&woken.clone().into()))
            .is_pending()
    );
    held.release();
    assert!(!woken.0.load(SeqCst));
    drop(first);
    assert!(woken.0.load(SeqCst));
    assert!(matches!(poll_once(&mut second), Poll::Ready(Ok(_))));
}

#[tokio::test]
async fn a_resize_admits_a_waiter_and_a_shutdown_refuses_one() {
    let pool = pool(1, 1, 0).build().unwrap();
    let _held = hold(&pool);
    let (room, ()) = tokio::join!(biased; pool.room(), async { pool.resize(1, 2).unwrap() });
    let (refused, ()) = tokio::join!(biased; pool.room(), async { pool.shutdown() });
    assert_eq!(refused.unwrap_err().reason(), Reason::ShutDown);
    assert_eq!(
        room.unwrap()
            .submit_async(async { thread_name() })
            .await
            .unwrap(),
        "test-2"
    );
}

#[test]
fn an_unused_room_frees_its_place() {
    let pool = pool(1, 1, 0).build().unwrap();
    for _ in 0..3 {
        let room = pool.wait_for_room(DEADLINE).unwrap();
        assert!(pool.execute(|| ()).is_err());
        drop(room);
    }
    assert_eq!(finish(&pool).cancelled, 3);
}

#[test]
fn a_pool_is_at_rest_while_a_room_is_held() {
    let pool = pool(1, 1, 1).build().unwrap();
    let _rooms = [
        pool.wait_for_room(DEADLINE).unwrap(),
        pool.wait_for_room(DEADLINE).unwrap(),
    ];
    assert_eq!(rest(&pool).queued, 2);
}

#[test]
fn a_room_used_after_a_stop_is_abandoned() {
    let pool = pool(1, 1, 1).build().unwrap();
    let (_held, room) = (hold(&pool), pool.wait_for_room(DEADLINE).unwrap());
    pool.shutdown_now();
    assert!(matches!(
        room.submit(|| ()).join(),
        Err(TaskError::Abandoned)
    ));
}

#[test]
fn discard_oldest_does_not_wait_for_a_held_room() {
    let pool = pool(1, 1, 1).policy(Policy::DiscardOldest).build().unwrap();
    let (_held, _room) = (hold(&pool), pool.wait_for_room(DEADLINE).unwrap());
    assert!(matches!(
        pool.submit(|| ()).unwrap().join(),
        Err(TaskError::Discarded)
    ));
}

#[test]
fn many_waiters_all_get_through() {
    let (pool, each) = (
        pool(1, 2, 1).build().unwrap(),
        if cfg!(miri) { 5 } else { 500 },
    );
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| {
                (0..each).for_each(|_| pool.wait_for_room(DEADLINE).unwrap().execute(|| ()))
            });
        }
    });
    assert_eq!(finish(&pool).succeeded, 6 * each);
}

#[test]
fn a_try_that_finds_no_room_is_no_submission() {
    let pool = pool(1, 1, 0).build().unwrap();
    let held = hold(&pool);
    assert!(pool.try_room().is_none());
    held.release();
    pool.try_room().unwrap().execute(|| ());
    pool.shutdown();
    assert!(pool.try_room().is_none());
    let counts = finish(&pool);
    assert_eq!((counts.submitted, counts.succeeded), (2, 2));
}

#[test]
fn newcomers_do_not_take_the_place_of_an_older_waiter() {
    let pool = pool(1, 1, 0).build().unwrap();
    let held = hold(&pool);
    let mut waiters = [(); 3].map(|()| Box::pin(pool.room()));
    assert!(poll_once(&mut waiters[0]).is_pending() && poll_once(&mut waiters[1]).is_pending());
    held.release();
    assert_eq!(
        pool.wait_for_room(Duration::ZERO).unwrap_err().reason(),
        Reason::TimedOut
    );
    for turn in 0..3 {
        assert!(
            waiters[turn + 1..]
                .iter_mut()
                .all(|later| poll_once(later).is_pending())
        );
        assert!(matches!(poll_once(&mut waiters[turn]), Poll::Ready(Ok(_))));
    }
}

#[test]
fn a_waiter_keeps_its_position_when_a_plain_submission_takes_its_place() {
    let pool = pool(1, 1, 0).build().unwrap();
    let held = hold(&pool);
    let (mut first, mut second) = (Box::pin(pool.room()), Box::pin(pool.room()));
    assert!(poll_once(&mut first).is_pending() && poll_once(&mut second).is_pending());
    held.release();
    let plain = hold(&pool);
    assert!(poll_once(&mut first).is_pending());
    plain.release();
    assert!(poll_once(&mut second).is_pending() && poll_once(&mut first).is_ready());
}

#[test]
fn a_waiter_that_is_not_polled_holds_up_one_place_only() {
    let pool = pool(2, 2, 0).build().unwrap();
    let held = [hold(&pool), hold(&pool)];
    let mut forgotten = Box::pin(pool.room());
    assert!(poll_once(&mut forgotten).is_pending());
    _ = held.map(Held::release);
    let _room = pool.wait_for_room(Duration::ZERO).unwrap();
    assert!(pool.wait_for_room(Duration::ZERO).is_err());
}

#[test]
fn a_waiter_sleeps_until_a_place_is_free_in_every_kind_of_executor() {
    let runtime = current_thread_runtime();
    for builder in [
        Executor::builder("test").tokio_tasks(runtime.handle().clone(), 1),
        Executor::builder("test").thread_per_task(1),
        pool(0, 1, 0),
    ] {
        in_time(move || {
            let executor = builder.build().unwrap();
            let only_place = executor.try_room().unwrap();
            let mut waiter = Box::pin(executor.room());
            assert!(poll_once(&mut waiter).is_pending());
            drop(only_place);
            drop(current_thread_runtime().block_on(waiter).unwrap());
        });
    }
}
