//! Shutdown, termination and rest.

use super::*;

#[test]
fn a_task_racing_shutdown_is_refused_or_run() {
    model(|| {
        let pool = pool(1, 1).build().unwrap();
        pool.prestart();
        let closer = on_another_thread(&pool, Executor::shutdown);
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
        let release = hold_worker(&pool);
        pool.wait_at_rest(FOR_EVER).unwrap();
        let stopper = on_another_thread(&pool, Executor::shutdown_now);
        if let Ok(task) = pool.submit(|| ()) {
            assert!(matches!(task.join(), Err(TaskError::Abandoned)));
        }
        stopper.join().unwrap();
        release.send(()).unwrap();
        assert_eq!(finish(&pool).succeeded, 1);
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
fn rest_is_signalled_and_exact() {
    model(|| {
        let pool = pool(1, 1).build().unwrap();
        pool.execute(|| ()).unwrap();
        pool.submit(|| ()).unwrap().join().unwrap();
        let release = hold_worker(&pool);
        pool.wait_at_rest(FOR_EVER).unwrap();
        let counts = pool.snapshot();
        assert_eq!((counts.succeeded, counts.running, counts.queued), (2, 1, 0));
        release.send(()).unwrap();
    });
}

#[test]
fn no_task_runs_on_its_caller_after_termination() {
    model(|| {
        let pool = pool(1, 0).policy(Policy::CallerRuns).build().unwrap();
        let room = pool.wait_for_room(FOR_EVER).unwrap();
        pool.wait_at_rest(FOR_EVER).unwrap();
        let terminated = Arc::new(AtomicBool::new(false));
        let seen = Arc::clone(&terminated);
        let caller = on_another_thread(&pool, |pool| pool.submit(move || seen.load(Relaxed)).ok());
        pool.shutdown();
        drop(room);
        pool.wait_terminated(FOR_EVER).unwrap();
        terminated.store(true, Relaxed);
        if let Some(task) = caller.join().unwrap() {
            assert!(!task.join().unwrap());
        }
    });
}

#[test]
fn termination_counts_a_room_that_another_thread_dropped() {
    model(|| {
        let pool = pool(1, 0).build().unwrap();
        let room = pool.wait_for_room(FOR_EVER).unwrap();
        let closer = on_another_thread(&pool, finish);
        drop(room);
        assert_eq!(closer.join().unwrap().cancelled, 1);
    });
}

#[test]
fn rest_is_signalled_when_a_task_starts_on_its_caller() {
    model(|| {
        let pool = pool(1, 0).policy(Policy::CallerRuns).build().unwrap();
        let _room = pool.wait_for_room(FOR_EVER).unwrap();
        pool.wait_at_rest(FOR_EVER).unwrap();
        let (release, released) = mpsc::channel();
        let watcher = on_another_thread(&pool, move |pool| {
            pool.wait_at_rest(FOR_EVER).unwrap();
            release.send(()).unwrap();
        });
        pool.execute(move || released.recv().unwrap()).unwrap();
        watcher.join().unwrap();
    });
}

#[test]
fn rest_is_signalled_when_a_task_ends_on_its_caller() {
    model(|| {
        let pool = pool(1, 0).policy(Policy::CallerRuns).build().unwrap();
        let _room = pool.wait_for_room(FOR_EVER).unwrap();
        pool.wait_at_rest(FOR_EVER).unwrap();
        let watcher = on_another_thread(&pool, |pool| pool.wait_at_rest(FOR_EVER).unwrap());
        pool.execute(|| ()).unwrap();
        watcher.join().unwrap();
        assert_eq!(pool.snapshot().ran_on_caller, 1);
    });
}

#[test]
fn the_exit_hook_sees_what_a_task_did_on_its_caller() {
    model(|| {
        let pool = pool(1, 0).policy(Policy::CallerRuns).build().unwrap();
        let _room = pool.wait_for_room(FOR_EVER).unwrap();
        pool.wait_at_rest(FOR_EVER).unwrap();
        let shared = pool.clone();
        let task = pool.submit(move || {
            let done = Arc::new(AtomicBool::new(false));
            let seen = Arc::clone(&done);
            let hook = on_another_thread(&shared, move |executor| {
                let (_, unfinished) = executor.pool.admitted_and_unfinished();
                assert!(unfinished > 0 || seen.load(Relaxed));
            });
            done.store(true, Relaxed);
            hook
        });
        task.unwrap().join().unwrap().join().unwrap();
    });
}

#[test]
fn idleness_waits_for_a_task_that_a_task_submits() {
    model(|| {
        let pool = pool(1, 1).build().unwrap();
        let inner = pool.clone();
        pool.execute(move || inner.execute(|| ()).unwrap()).unwrap();
        let waiter = on_another_thread(&pool, |pool| {
            pool.wait_idle(FOR_EVER).unwrap();
            pool.snapshot().succeeded
        });
        assert_eq!(waiter.join().unwrap(), 2);
        finish(&pool);
    });
}

#[test]
fn idleness_is_signalled_by_a_dropped_room() {
    model(|| {
        let pool = pool(1, 0).build().unwrap();
        let room = pool.wait_for_room(FOR_EVER).unwrap();
        let waiter = on_another_thread(&pool, |pool| pool.wait_idle(FOR_EVER));
        drop(room);
        waiter.join().unwrap().unwrap();
        finish(&pool);
    });
}
