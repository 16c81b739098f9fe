//! Ways for threads to wait for each other. Nothing here knows of pools or tasks.
//!
//! The rest of the crate takes its atomics and locks from this module. They are loom's in
//! the models that `scripts/loom` runs, and the real ones everywhere else.

pub(crate) mod block;
pub(crate) mod contention;
pub(crate) mod coop;
pub(crate) mod future_spin;
#[cfg(all(test, loom))]
mod loom_primitives;
pub(crate) mod panic;
pub(crate) mod spin;
#[cfg(not(all(test, loom)))]
mod std_primitives;
pub(crate) mod timer;
pub(crate) mod waiters;

use std::sync::PoisonError;
use std::time::Instant;

#[cfg(all(test, loom))]
pub(crate) use loom_primitives::*;
#[cfg(not(all(test, loom)))]
pub(crate) use std_primitives::*;

/// No user code runs under our locks, so a poisoned one still guards consistent data.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Waits for a notification, the deadline or a spurious wake-up.
pub(crate) fn wait<'a, T>(
    condvar: &Condvar,
    guard: MutexGuard<'a, T>,
    deadline: Option<Instant>,
) -> MutexGuard<'a, T> {
    match deadline {
        None => condvar.wait(guard).unwrap_or_else(PoisonError::into_inner),
        Some(deadline) => {
            let waited =
                condvar.wait_timeout(guard, deadline.saturating_duration_since(Instant::now()));
            waited.unwrap_or_else(PoisonError::into_inner).0
        }
    }
}
