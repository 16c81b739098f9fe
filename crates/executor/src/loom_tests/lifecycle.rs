//! Shutdown, termination and rest.

use super::*;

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
        let release = occupy(&pool);
        pool.wait_at_rest(FOR_EVER).unwrap();
        let counts = pool.snapshot();
        assert_eq!((counts.succeeded, counts.running, counts.queued), (2, 1, 0));
        release.send(()).unwrap();
    });
}
