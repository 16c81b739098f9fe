//! loom models of the permits and of the queue alone, for races that take too many steps to reach in
//! a whole pool.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use loom::thread;

use super::permits::{Permits, PoolSize};
use super::queue::Queue;
use crate::sync::{AtomicBool, model};

/// Runs `check` beside two tasks that take turns, so that one of two permits is always free.
fn while_one_permit_is_free(check: fn(&Permits)) {
    model(move || {
        let permits = Arc::new(Permits::new(2));
        let shared = Arc::clone(&permits);
        let checker = thread::spawn(move || check(&shared));
        for _ in 0..2 {
            assert!(permits.take().is_ok());
            permits.grant();
        }
        checker.join().unwrap();
    });
}

#[test]
fn a_permit_is_not_denied_while_one_was_always_free() {
    while_one_permit_is_free(|permits| assert!(permits.take().is_ok()));
}

#[test]
fn no_more_permits_seem_held_than_ever_were() {
    while_one_permit_is_free(|permits| assert!(permits.held(0) <= 1));
}

#[test]
fn a_retirement_does_not_hide_a_free_slot() {
    model(|| {
        let permits = Arc::new(Permits::new(1));
        let shared = Arc::clone(&permits);
        let worker = thread::spawn(move || {
            shared.grant();
            shared.take_for_retirement(PoolSize::AtMax);
        });
        assert!(permits.take().is_ok());
        worker.join().unwrap();
    });
}

/// A queue that holds `0..count`. Its ring has two slots, so a third job overflows.
fn queue_of(count: u8) -> Arc<Queue<u8>> {
    let queue = Queue::new(2);
    (0..count).for_each(|job| queue.push(job));
    Arc::new(queue)
}

fn pop_in_thread(queue: &Arc<Queue<u8>>, times: usize) -> thread::JoinHandle<Vec<u8>> {
    let queue = Arc::clone(queue);
    thread::spawn(move || (0..times).filter_map(|_| queue.pop()).collect())
}

#[test]
fn jobs_stay_in_order_while_slots_are_reused_and_the_ring_overflows() {
    model(|| {
        let queue = queue_of(1);
        let popper = pop_in_thread(&queue, 3);
        (1..5).for_each(|job| queue.push(job));
        let mut jobs = popper.join().unwrap();
        jobs.extend(std::iter::from_fn(|| queue.pop()));
        assert_eq!(jobs, [0, 1, 2, 3, 4]);
    });
}

#[test]
fn a_refill_hides_no_job_from_another_popper() {
    model(|| {
        let queue = queue_of(4);
        let poppers = [pop_in_thread(&queue, 2), pop_in_thread(&queue, 2)];
        let taken = poppers.map(|popper| popper.join().unwrap());
        assert!(taken.iter().all(|jobs| jobs.is_sorted()));
        let mut all = taken.concat();
        all.sort_unstable();
        assert_eq!((all, queue.is_empty()), (vec![0, 1, 2, 3], true));
    });
}

#[test]
fn a_job_is_found_behind_one_that_is_still_being_pushed() {
    model(|| {
        let queue = queue_of(0);
        let shared = Arc::clone(&queue);
        let other = thread::spawn(move || {
            shared.push(9);
            shared.pop()
        });
        (0..2).for_each(|job| queue.push(job));
        let mut all = [queue.pop(), other.join().unwrap(), queue.pop()];
        all.sort_unstable();
        assert_eq!(all, [Some(0), Some(1), Some(9)]);
    });
}

/// The first race in [`super::idle`], for a job that goes to the overflow.
#[test]
fn a_job_that_closes_the_ring_is_seen_by_a_worker_or_wakes_it() {
    model(|| {
        let (queue, asleep) = (queue_of(2), Arc::new(AtomicBool::new(false)));
        let shared = (Arc::clone(&queue), Arc::clone(&asleep));
        let worker = thread::spawn(move || {
            let (queue, asleep) = shared;
            assert_eq!([queue.try_pop(), queue.try_pop()], [Some(0), Some(1)]);
            asleep.store(true, SeqCst);
            !queue.is_empty()
        });
        queue.push(2);
        let wakes_worker = asleep.load(SeqCst);
        assert!(worker.join().unwrap() || wakes_worker);
    });
}
