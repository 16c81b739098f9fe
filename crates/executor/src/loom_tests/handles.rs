//! A task's cell, shared by its worker, its handle and its cancellers.

use super::*;

#[test]
fn cancel_and_start_have_one_winner() {
    model(|| {
        let (pool, witness) = (pool(1, 1).build().unwrap(), Arc::new(()));
        let captured = Arc::clone(&witness);
        let task = pool.submit(move || drop(captured)).unwrap();
        let stopped = task.cancel() == Cancellation::Stopped;
        assert_eq!(matches!(task.join(), Err(TaskError::Cancelled)), stopped);
        assert_eq!(Arc::strong_count(&witness), 1);
        assert_eq!(finish(&pool).cancelled, u64::from(stopped));
    });
}

#[test]
fn a_cancel_from_another_thread_wakes_the_reader() {
    model(|| {
        let pool = pool(1, 1).build().unwrap();
        let release = hold_worker(&pool);
        let task = pool.submit(|| ()).unwrap();
        let canceller = task.canceller();
        let other = thread::spawn(move || canceller.cancel());
        assert!(matches!(task.join(), Err(TaskError::Cancelled)));
        assert_eq!(other.join().unwrap(), Cancellation::Stopped);
        release.send(()).unwrap();
    });
}

#[test]
fn a_failure_racing_its_dropped_handle_is_reported_once() {
    model(|| {
        let reports = Arc::new(AtomicUsize::new(0));
        let counted = Arc::clone(&reports);
        let pool = pool(1, 1)
            .on_failure(move |_| _ = counted.fetch_add(1, Relaxed))
            .build()
            .unwrap();
        drop(pool.submit(fallible(|| Err::<(), _>("broken"))).unwrap());
        finish(&pool);
        assert_eq!(reports.load(Relaxed), 1);
    });
}

#[test]
fn replacing_the_waker_loses_no_wake_up() {
    model(|| {
        let pool = pool(1, 1).build().unwrap();
        let mut task = pool.submit(|| String::from("value")).unwrap();
        let result =
            match std::pin::Pin::new(&mut task).poll(&mut Context::from_waker(Waker::noop())) {
                std::task::Poll::Ready(result) => result,
                std::task::Poll::Pending => task.join(),
            };
        assert_eq!(result.unwrap(), "value");
    });
}

#[test]
fn the_last_owner_frees_the_cell_after_the_others_are_done() {
    model(|| {
        let pool = pool(1, 1).build().unwrap();
        let task = pool.submit(|| ()).unwrap();
        let canceller = task.canceller();
        task.join().unwrap();
        let copy = canceller.clone();
        let other = thread::spawn(move || copy.cancel());
        assert_eq!(canceller.cancel(), Cancellation::AlreadyEnded);
        drop(canceller);
        assert_eq!(other.join().unwrap(), Cancellation::AlreadyEnded);
    });
}

#[test]
fn a_cancel_that_comes_too_late_sees_what_the_body_did() {
    model(|| {
        let pool = pool(1, 1).build().unwrap();
        let done = Arc::new(AtomicBool::new(false));
        let shared = Arc::clone(&done);
        let task = pool.submit(move || shared.store(true, Relaxed)).unwrap();
        // Dropping a canceller acquires too, so this one is kept.
        let canceller = task.canceller();
        if canceller.cancel() == Cancellation::AlreadyEnded {
            assert!(done.load(Relaxed));
        }
    });
}
