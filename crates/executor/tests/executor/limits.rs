use std::sync::mpsc;
use std::time::Duration;

use bounded_executor::{Executor, SettingsError};

use crate::support::*;

const INSTANT: Duration = Duration::from_nanos(1);

#[test]
fn invalid_settings_are_refused_by_name() {
    let error = |builder: bounded_executor::Builder| builder.build().unwrap_err();
    assert_eq!(error(pool(0, 0, 1)), SettingsError::ZeroMax);
    assert_eq!(
        error(pool(2, 1, 1)).to_string(),
        "core (2) must not exceed max (1)"
    );
    assert_eq!(
        error(pool(1, 1, 1).core_timeout(true).keep_alive(Duration::ZERO)),
        SettingsError::ZeroKeepAlive
    );
    assert_eq!(
        error(pool(1, 1, 1).thread_prefix("a\0")),
        SettingsError::NulInName
    );
    assert_eq!(error(Executor::builder("")), SettingsError::EmptyName);
    assert_eq!(
        error(pool(1, 1, 1).thread_per_task(2)),
        SettingsError::NotAPool
    );
}

#[test]
fn one_call_resizes_both_and_an_invalid_pair_changes_nothing() {
    let pool = pool(1, 2, 1).build().unwrap();
    let sizes = || (pool.snapshot().core, pool.snapshot().max);
    for (core, max) in [(8, 9), (0, 1), (3, 3)] {
        pool.resize(core, max).unwrap();
        assert_eq!(sizes(), (core, max));
    }
    assert!(pool.resize(4, 3).is_err() && pool.resize(0, 0).is_err());
    assert_eq!(sizes(), (3, 3));
}

#[test]
fn a_larger_core_starts_threads_for_queued_tasks_only() {
    let pool = pool(1, 1, 5).build().unwrap();
    let _held = [hold(&pool), hold(&pool), hold(&pool)];
    pool.resize(8, 8).unwrap();
    let counts = rest(&pool);
    assert_eq!((counts.threads, counts.running, counts.queued), (3, 3, 0));
}

#[test]
fn a_smaller_max_retires_idle_threads_at_once_and_busy_ones_before_their_handle_resolves() {
    let pool = pool(3, 3, 5).build().unwrap();
    let (first, _second) = (hold(&pool), hold(&pool));
    pool.prestart();
    pool.resize(1, 1).unwrap();
    assert_eq!(rest(&pool).threads, 2);
    let _queued = hold(&pool);
    first.release();
    assert_eq!(pool.snapshot().threads, 1);
    assert_eq!(rest(&pool).queued, 1);
}

#[test]
fn prestart_fills_the_core_and_no_more() {
    let pool = pool(2, 6, 1).build().unwrap();
    assert_eq!(
        [
            pool.prestart_one(),
            pool.prestart_one(),
            pool.prestart_one()
        ],
        [true, true, false]
    );
    pool.resize(5, 6).unwrap();
    assert_eq!(
        (pool.prestart(), pool.prestart(), rest(&pool).threads),
        (3, 0, 5)
    );
    finish(&pool);
    assert_eq!(pool.prestart(), 0);
}

#[test]
fn live_changes_rearm_parked_workers() {
    let pool = pool(3, 3, 1).build().unwrap();
    pool.prestart();
    rest(&pool);
    pool.set_keep_alive(INSTANT).unwrap();
    assert_eq!(
        (rest(&pool).threads, pool.snapshot().keep_alive),
        (3, INSTANT)
    );
    pool.resize(1, 3).unwrap();
    assert_eq!(rest(&pool).threads, 1);
    pool.set_core_timeout(true).unwrap();
    assert_eq!(rest(&pool).threads, 0);
    assert_eq!(
        pool.set_keep_alive(Duration::ZERO),
        Err(SettingsError::ZeroKeepAlive)
    );
    assert_eq!(hold(&pool).release(), "test-4");
}

#[test]
fn an_idle_thread_expires_by_its_own_timer() {
    thread_local!(static ALIVE: std::cell::Cell<Option<mpsc::Sender<()>>> = const { std::cell::Cell::new(None) });
    let pool = pool(1, 1, 1)
        .core_timeout(true)
        .keep_alive(Duration::from_millis(5))
        .build()
        .unwrap();
    let (alive, exited) = mpsc::channel();
    pool.execute(|| ALIVE.set(Some(alive))).unwrap();
    assert_eq!(
        exited.recv_timeout(DEADLINE),
        Err(mpsc::RecvTimeoutError::Disconnected)
    );
    assert_eq!(rest(&pool).threads, 0);
}

#[test]
fn workers_expiring_as_tasks_arrive_lose_and_refuse_none() {
    for queue in [0, 1] {
        let pool = pool(0, 1, queue)
            .keep_alive(Duration::from_micros(20))
            .build()
            .unwrap();
        let rounds = if cfg!(miri) { 10 } else { 2000 };
        for _ in 0..rounds {
            pool.submit(|| ())
                .unwrap()
                .join_timeout(DEADLINE)
                .unwrap()
                .unwrap();
        }
        assert_eq!(finish(&pool).succeeded, rounds);
    }
}

#[test]
fn the_longest_keep_alive_is_for_ever() {
    let pool = pool(0, 1, 0).keep_alive(Duration::MAX).build().unwrap();
    hold(&pool).release();
    assert_eq!(rest(&pool).threads, 1);
}

#[test]
fn a_larger_core_still_drains_the_queue_after_shutdown() {
    let pool = pool(1, 1, 1).build().unwrap();
    let (_stuck, queued) = (hold(&pool), hold(&pool));
    pool.shutdown();
    pool.resize(usize::MAX, usize::MAX).unwrap();
    assert_eq!(queued.release(), "test-2");
}
