//! loom models of the permits alone, for races that take too many steps to reach in a whole pool.

use std::sync::Arc;

use loom::thread;

use super::permits::{Permits, PoolSize};
use crate::sync::model;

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
