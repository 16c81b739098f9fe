//! Submitters, policies and waits for room.

use super::*;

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
fn a_waiter_for_room_is_woken_by_a_free_worker() {
    model(|| {
        let pool = pool(1, 0).build().unwrap();
        pool.execute(|| ()).unwrap();
        pool.wait_for_room(FOR_EVER).unwrap().execute(|| ());
        assert_eq!(finish(&pool).succeeded, 2);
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
fn two_submitters_start_one_thread_and_both_tasks_run() {
    model(|| {
        let pool = pool(1, 1).build().unwrap();
        let other = on_another_thread(&pool, |pool| pool.execute(|| ()).unwrap());
        pool.submit(|| ()).unwrap().join().unwrap();
        other.join().unwrap();
        // Other models cover the shutdown.
        loom::stop_exploring();
        let counts = finish(&pool);
        assert_eq!((counts.succeeded, counts.peak_threads), (2, 1));
    });
}

#[test]
fn two_submitters_cannot_share_the_last_place() {
    model(|| {
        let pool = pool(1, 1).build().unwrap();
        let release = hold_worker(&pool);
        let other = on_another_thread(&pool, |pool| pool.execute(|| ()).is_ok());
        assert_ne!(pool.execute(|| ()).is_ok(), other.join().unwrap());
        release.send(()).unwrap();
        assert_eq!(finish(&pool).succeeded, 2);
    });
}

#[test]
fn one_free_place_reaches_two_waiters_in_turn() {
    model(|| {
        let pool = pool(1, 0).build().unwrap();
        let room = pool.wait_for_room(FOR_EVER).unwrap();
        pool.wait_at_rest(FOR_EVER).unwrap();
        let wait = |pool: &Executor| drop(pool.wait_for_room(FOR_EVER).unwrap());
        let waiters = [
            on_another_thread(&pool, wait),
            on_another_thread(&pool, wait),
        ];
        drop(room);
        for waiter in waiters {
            waiter.join().unwrap();
        }
        assert_eq!(pool.snapshot().cancelled, 3);
    });
}

#[test]
fn shutdown_refuses_a_waiter_for_room() {
    model(|| {
        let pool = pool(1, 0).build().unwrap();
        let _room = pool.wait_for_room(FOR_EVER).unwrap();
        let waiter = on_another_thread(&pool, |pool| pool.wait_for_room(FOR_EVER).map(drop));
        pool.shutdown();
        let refusal = waiter.join().unwrap().unwrap_err();
        assert_eq!(refusal.reason(), Reason::ShutDown);
    });
}

#[test]
fn caller_runs_racing_the_worker_runs_each_task_once() {
    model(|| {
        let pool = pool(1, 0).policy(Policy::CallerRuns).build().unwrap();
        let tasks = [1, 2].map(|value| pool.submit(move || value).unwrap());
        assert_eq!(tasks.map(|task| task.join().unwrap()), [1, 2]);
        assert_eq!(finish(&pool).succeeded, 2);
    });
}

#[test]
fn a_snapshot_counts_no_task_that_it_has_not_seen_submitted() {
    for outcome in [Ok(()), Err("broken")] {
        model(move || {
            let pool = pool(1, 0).on_failure(|_| ()).build().unwrap();
            pool.prestart();
            let reader = on_another_thread(&pool, Executor::snapshot);
            pool.execute(fallible(move || outcome)).unwrap();
            let counts = reader.join().unwrap();
            assert!(counts.running + counts.succeeded + counts.failed <= counts.submitted);
        });
    }
}
