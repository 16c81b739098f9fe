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
