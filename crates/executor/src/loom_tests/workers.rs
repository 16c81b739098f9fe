//! Workers that sleep, wake, expire and are resized.

use super::*;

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
fn a_prestart_refuses_no_task() {
    model(|| {
        let pool = pool(1, 0).build().unwrap();
        let submitter = on_another_thread(&pool, |pool| pool.execute(|| ()).unwrap());
        pool.prestart();
        submitter.join().unwrap();
        assert_eq!(finish(&pool).succeeded, 1);
    });
}

#[test]
fn growing_gives_a_waiter_for_room_a_new_thread() {
    model(|| {
        let pool = pool(1, 0).build().unwrap();
        let _room = pool.wait_for_room(FOR_EVER).unwrap();
        pool.wait_at_rest(FOR_EVER).unwrap();
        let resizer = on_another_thread(&pool, |pool| pool.resize(2, 2).unwrap());
        let task = pool.wait_for_room(FOR_EVER).unwrap().submit(|| 1);
        assert_eq!(task.join().unwrap(), 1);
        resizer.join().unwrap();
        // Other models cover the shutdown.
        loom::stop_exploring();
    });
}

#[test]
fn shrinking_while_a_task_ends_retires_exactly_one_worker() {
    model(|| {
        let pool = pool(2, 0).build().unwrap();
        pool.prestart();
        let task = pool.submit(|| ()).unwrap();
        pool.resize(1, 1).unwrap();
        task.join().unwrap();
        pool.wait_at_rest(FOR_EVER).unwrap();
        let counts = pool.snapshot();
        assert_eq!((counts.succeeded, counts.threads, counts.room), (1, 1, 1));
    });
}
