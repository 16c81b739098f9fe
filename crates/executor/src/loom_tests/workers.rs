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
