//! The race between a task's job and its deadline. A model's thread stands in for the timer's.

use super::*;

/// Never reached by the clock.
const LIMIT: Duration = Duration::from_secs(3600);

#[test]
fn a_failure_racing_its_deadline_is_seen_once_before_the_pool_is_idle() {
    model(|| {
        let handled = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&handled);
        let pool = pool(1, 1).on_failure(move |_| _ = counter.fetch_add(1, Relaxed));
        let pool = pool.build().unwrap();
        let work = deadline(LIMIT, fallible(|| Err::<(), _>("late")));
        let task = pool.submit(work).unwrap();
        let timer = on_another_thread(&pool, |pool| pool.pool.timer.expire_first());
        // Timeouts, failures, and reports to the handler.
        let expected = match task.join() {
            Err(TaskError::TimedOut(timed_out)) => (1, 0, usize::from(timed_out.started)),
            Err(TaskError::Failed(_)) => (0, 1, 0),
            other => panic!("{other:?}"),
        };
        timer.join().unwrap();
        pool.wait_idle(FOR_EVER).unwrap();
        let handled = handled.load(Relaxed);
        let counts = finish(&pool);
        assert_eq!((counts.timed_out, counts.failed, handled), expected);
    });
}

#[test]
fn a_cancel_racing_a_deadline_ends_a_queued_task_once() {
    model(|| {
        let pool = pool(1, 1).build().unwrap();
        let release = hold_worker(&pool);
        pool.wait_at_rest(FOR_EVER).unwrap();
        let task = pool.submit(deadline(LIMIT, || ())).unwrap();
        let timer = on_another_thread(&pool, |pool| pool.pool.timer.expire_first());
        let cancelled = task.cancel() == Cancellation::Stopped;
        assert_eq!(matches!(task.join(), Err(TaskError::Cancelled)), cancelled);
        timer.join().unwrap();
        release.send(()).unwrap();
        let counts = finish(&pool);
        let expected = (u64::from(cancelled), u64::from(!cancelled));
        assert_eq!((counts.cancelled, counts.timed_out), expected);
    });
}
