//! Brief busy waits. Waking a sleeping thread takes tens of microseconds, which is hundreds of
//! small tasks, so a wait that is likely to be short is cheaper spent awake.

use std::cell::Cell;
use std::hint::spin_loop;
use std::time::{Duration, Instant};

/// Checks made before the first system call: a few microseconds.
const EAGER_CHECKS: u32 = 128;
/// About the cost of a wake-up, so that spinning in vain at most doubles the cost of a wait.
const LIMIT: Duration = Duration::from_micros(50);
/// A wait that ended this soon, its wake-up included, could have been spun through.
const SHORT: Duration = Duration::from_micros(120);
/// Long enough for a producer to queue a batch.
const BATCH_PAUSE: Duration = Duration::from_micros(2);

/// Whether spinning would have paid last time.
pub(crate) struct Patience(Cell<bool>);

thread_local!(static CALLER: Patience = const { Patience::new() });

impl Patience {
    pub(crate) const fn new() -> Self {
        Self(Cell::new(false))
    }

    /// The record of this thread's waits for a result or for room.
    #[inline]
    pub(crate) fn of_caller<R>(wait: impl FnOnce(&Self) -> R) -> R {
        CALLER.with(wait)
    }

    /// Spins on `check` if the last wait was short, and then resorts to `sleep`.
    #[inline]
    pub(crate) fn wait<T>(
        &self,
        mut check: impl FnMut() -> Option<T>,
        sleep: impl FnOnce() -> Option<T>,
    ) -> Option<T> {
        // A model checker has no use for spinning, and needs the same steps on every run.
        let spins = self.0.get() && cfg!(not(test));
        if spins {
            for _ in 0..EAGER_CHECKS {
                if let Some(found) = check() {
                    return Some(found);
                }
                spin_loop();
            }
        }
        let began = Instant::now();
        let mut found = None;
        while spins && found.is_none() && began.elapsed() < LIMIT {
            // The thread that we wait for may need this core.
            std::thread::yield_now();
            found = check();
        }
        let found = found.or_else(sleep);
        self.0.set(began.elapsed() < SHORT);
        found
    }
}

/// Keeps a worker off the producer's cache lines while a batch builds. Taking each task as it
/// arrives would move those lines between cores once a task.
pub(crate) fn let_a_batch_build() {
    let began = Instant::now();
    while cfg!(not(test)) && began.elapsed() < BATCH_PAUSE {
        spin_loop();
    }
}
