//! Brief busy waits. Waking a sleeping thread takes tens of microseconds, which is hundreds of
//! small tasks, so a wait that is likely to be short is cheaper spent awake.

use std::cell::Cell;
use std::hint::spin_loop;
use std::time::{Duration, Instant};

/// A model checker has no use for spinning, and needs the same steps on every run.
const MAY_SPIN: bool = cfg!(not(all(test, loom)));
/// Checks made before the first system call: a few microseconds.
const EAGER_CHECKS: u32 = 128;
/// About the cost of a wake-up, so that spinning in vain at most doubles the cost of a wait.
const LIMIT: Duration = Duration::from_micros(50);
/// A wait that ended this soon, its wake-up included, could have been spun through.
const SHORT: Duration = Duration::from_micros(120);
/// Long enough for a producer to queue a batch.
const BATCH_PAUSE: Duration = Duration::from_micros(2);

/// This many in a row without waiting mean a stream, not a dialogue or a tiny queue.
const STREAK: u8 = 12;

/// What a thread's recent waits say about its next one.
pub(crate) struct Patience {
    /// Spinning would have paid last time.
    spins: Cell<bool>,
    streak: Cell<u8>,
}

thread_local!(static CALLER: Patience = const { Patience::new() });

impl Patience {
    pub(crate) const fn new() -> Self {
        Self {
            spins: Cell::new(false),
            streak: Cell::new(0),
        }
    }

    /// The record of this thread's waits for a result or for room.
    #[inline]
    pub(crate) fn of_caller<R>(wait: impl FnOnce(&Self) -> R) -> R {
        CALLER.with(wait)
    }

    /// Notes that what the thread wanted was there already.
    #[inline]
    pub(crate) fn count_hit(&self) {
        self.streak.set(self.streak.get().saturating_add(1));
    }

    /// Checks, spins on `check` if the last wait was short, and then resorts to `sleep`, which is
    /// told what is left of `timeout`.
    #[inline]
    pub(crate) fn wait<T>(
        &self,
        timeout: Duration,
        mut check: impl FnMut() -> Option<T>,
        sleep: impl FnOnce(Duration) -> Option<T>,
    ) -> Option<T> {
        check()
            .inspect(|_| self.count_hit())
            .or_else(|| self.after_miss(timeout, check, sleep))
    }

    #[inline(never)]
    pub(crate) fn after_miss<T>(
        &self,
        timeout: Duration,
        mut check: impl FnMut() -> Option<T>,
        sleep: impl FnOnce(Duration) -> Option<T>,
    ) -> Option<T> {
        let spins = self.spins.get() && timeout > LIMIT && MAY_SPIN;
        if self.streak.replace(0) >= STREAK && spins {
            let_a_batch_build();
        }
        if spins && let Some(found) = check_eagerly(&mut check) {
            return Some(found);
        }
        let began = Instant::now();
        let mut found = None;
        while spins && found.is_none() && began.elapsed() < LIMIT {
            // The thread that we wait for may need this core.
            std::thread::yield_now();
            found = check();
        }
        let found = found.or_else(|| sleep(timeout.saturating_sub(began.elapsed())));
        self.spins.set(found.is_some() && began.elapsed() < SHORT);
        found
    }
}

/// Keeps a thread off another's cache lines for a moment. Taking each item of a stream as it
/// comes would move those lines between cores once an item.
fn let_a_batch_build() {
    let began = Instant::now();
    while began.elapsed() < BATCH_PAUSE {
        spin_loop();
    }
}

fn check_eagerly<T>(mut check: impl FnMut() -> Option<T>) -> Option<T> {
    (0..EAGER_CHECKS).find_map(|_| {
        spin_loop();
        check()
    })
}

thread_local!(static AWAIT_MAY_SPIN: Cell<bool> = const { Cell::new(false) });

/// Spins for a few microseconds inside a poll, so that a quick result costs no wake-up. After a
/// miss the thread does not spin again until an await has ended, so polling many unfinished handles
/// pays for one spin.
pub(crate) fn ends_at_once(has_ended: impl Fn() -> bool) -> bool {
    AWAIT_MAY_SPIN.replace(false) && check_eagerly(|| has_ended().then_some(())).is_some()
}

/// Notes that an await has ended.
pub(crate) fn count_awaited() {
    AWAIT_MAY_SPIN.set(MAY_SPIN);
}
