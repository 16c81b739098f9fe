use std::sync::{Arc, Barrier, mpsc};

use bounded_executor::{Capacity, Executor, Policy, Reason, TaskState};

use crate::support::*;

#[test]
fn the_defaults_are_a_thread_a_core_a_bounded_queue_and_abort() {
    let counts = Executor::builder("defaults").build().unwrap().snapshot();
    let cores = std::thread::available_parallelism().unwrap().get();
    assert_eq!(
        (counts.core, counts.max, counts.queue),
        (cores, cores, Capacity::Bounded(1024))
    );
    assert_eq!(
        (
            counts.policy,
            counts.keep_alive.as_secs(),
            counts.core_timeout
        ),
        (Policy::Abort, 60, false)
    );
    assert_eq!(
        (counts.threads, counts.queue_len, counts.running),
        (0, 0, 0)
    );
}

#[test]
fn threads_are_named_by_the_executor_or_the_prefix() {
    assert_eq!(hold(&pool(1, 1, 0).build().unwrap()).release(), "test-1");
    let (prefixed, (send, name)) = (
        pool(1, 1, 0).thread_prefix("io/").build().unwrap(),
        mpsc::channel(),
    );
    prefixed
        .execute(move || send.send(thread_name()).unwrap())
        .unwrap();
    assert_eq!(name.recv().unwrap(), "io/1");
}

#[test]
#[cfg_attr(miri, ignore = "Miri has no real stacks")]
fn the_stack_size_is_applied() {
    let pool = pool(1, 1, 0).stack_size(64 << 20).build().unwrap();
    assert_eq!(
        pool.submit(|| std::hint::black_box([1u8; 8 << 20]).len())
            .unwrap()
            .join()
            .unwrap(),
        8 << 20
    );
}

#[test]
fn core_then_queue_then_extra_thread_then_policy() {
    let pool = pool(1, 2, 1).build().unwrap();
    assert_eq!(pool.snapshot().room, 3);
    let (core, queued, extra) = (hold(&pool), hold(&pool), hold(&pool));
    assert_eq!(pool.snapshot().room, 0);
    let states = [&core, &queued, &extra].map(|held| held.task.state());
    assert_eq!(
        states,
        [TaskState::Running, TaskState::Queued, TaskState::Running]
    );
    assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::Full);
    let counts = rest(&pool);
    assert_eq!(
        (
            counts.submitted,
            counts.running,
            counts.queued,
            counts.refused
        ),
        (4, 2, 1, 1)
    );
    assert_eq!(
        [extra.release(), queued.release(), core.release()],
        ["test-2", "test-2", "test-1"]
    );
    let counts = finish(&pool);
    assert_eq!((counts.succeeded, counts.peak_threads), (3, 2));
}

#[test]
fn below_core_a_thread_starts_though_another_is_idle() {
    let pool = pool(2, 2, 9).build().unwrap();
    assert_eq!(
        [hold(&pool).release(), hold(&pool).release()],
        ["test-1", "test-2"]
    );
}

#[test]
fn a_core_of_zero_serves_its_queue_in_order_on_one_thread() {
    let (pool, (send, order)) = (pool(0, 8, 100).build().unwrap(), mpsc::channel());
    let held = hold(&pool);
    for number in 0..100 {
        let send = send.clone();
        pool.execute(move || send.send(number).unwrap()).unwrap();
    }
    held.release();
    assert_eq!(finish(&pool).peak_threads, 1);
    assert!(order.try_iter().eq(0..100));
}

#[test]
fn an_unbounded_or_huge_queue_never_grows_the_pool() {
    for queue in [
        Capacity::Unbounded,
        Capacity::Bounded(2_147_483_647),
        Capacity::Bounded(usize::MAX),
    ] {
        let pool = pool(1, 8, queue).build().unwrap();
        let _held = hold(&pool);
        (0..50).for_each(|_| pool.execute(|| ()).unwrap());
        let counts = rest(&pool);
        assert_eq!(
            (counts.threads, counts.queue_len, counts.queue),
            (1, 50, queue)
        );
    }
}

#[test]
fn with_no_queue_alternating_submit_and_join_is_never_refused() {
    for max in [1, 4] {
        let pool = pool(1, max, 0).build().unwrap();
        (0..if cfg!(miri) { 20 } else { 2000 })
            .for_each(|n| assert_eq!(pool.submit(move || n).unwrap().join().unwrap(), n));
        assert_eq!(finish(&pool).peak_threads, 1);
    }
}

#[test]
fn a_burst_gets_every_idle_worker_and_free_slot_and_no_more() {
    let pool = pool(4, 4, 3).build().unwrap();
    pool.prestart();
    for _ in 0..if cfg!(miri) { 2 } else { 200 } {
        let gate = Arc::new(std::sync::OnceLock::<()>::new());
        let submit = |gate: Arc<std::sync::OnceLock<()>>| pool.submit(move || *gate.wait());
        let tasks: Vec<_> = (0..7).map(|_| submit(gate.clone()).unwrap()).collect();
        assert!(submit(gate.clone()).is_err());
        gate.set(()).unwrap();
        tasks.into_iter().for_each(|task| task.join().unwrap());
    }
}

#[test]
fn two_tasks_that_meet_on_two_threads_always_finish() {
    let pool = pool(2, 2, 2).build().unwrap();
    pool.prestart();
    for round in 0..if cfg!(miri) { 5 } else { 2000 } {
        if round % 4 == 0 {
            rest(&pool);
        }
        let barrier = Arc::new(Barrier::new(2));
        let tasks = [barrier.clone(), barrier]
            .map(|barrier| pool.submit(move || barrier.wait().is_leader()).unwrap());
        let [a, b] = tasks.map(|task| task.join_timeout(DEADLINE).unwrap().unwrap());
        assert_ne!(a, b);
    }
}

#[test]
fn a_refusal_has_the_name_the_counts_and_the_closure() {
    let pool = pool(1, 1, 1).build().unwrap();
    let held = [hold(&pool), hold(&pool)];
    let captured = String::from("intact");
    let refusal = pool.submit(move || captured).unwrap_err();
    assert_eq!(
        (
            refusal.executor(),
            refusal.threads(),
            refusal.busy(),
            refusal.queue_len()
        ),
        ("test", 1, 1, 1)
    );
    assert_eq!(
        refusal.to_string(),
        "executor \"test\" refused the task: it is full (threads 1, busy 1, queued 1)"
    );
    let _ = held.map(Held::release);
    assert_eq!(
        pool.submit(refusal.into_work()).unwrap().join().unwrap(),
        "intact"
    );
}
