//! Brief busy waits. Waking a sleeping thread takes tens of microseconds, which is hundreds of
//! small tasks, so a wait that is likely to be short is cheaper spent awake.

use std::cell::Cell;
use std::hint::spin_loop;
use std::time::{Duration, Instant};

/// A model checker has no use for spinning, and needs the same steps on every run.
const MAY_SPIN: bool = cfg!(not(all(test, loom)));
/// How many checks a spin makes before it starts yielding the core. They take a few microseconds.
const EAGER_CHECKS: u32 = 128;
/// The longest spin. It is about the cost of a wake-up, so that spinning in vain at most doubles
/// the cost of a wait.
const MAX_SPIN: Duration = Duration::from_micros(50);
/// A wait that ended this soon, including its wake-up, would have been cheaper as a spin.
const SHORT_WAIT: Duration = Duration::from_micros(120);
/// Long enough for a producer to queue a batch.
const BATCH_PAUSE: Duration = Duration::from_micros(2);

/// A thread that got this many items in a row without waiting is consuming a steady stream, and
/// gains from [`let_a_batch_build`]. With fewer, the other thread is probably waiting for each
/// answer or for a tiny queue, and a pause would only delay it.
const MIN_STREAK: u8 = 12;

/// Decides whether a thread spins before it sleeps, from how its last wait went.
pub(crate) struct AdaptiveSpin {
    /// Whether the last wait was short.
    spins: Cell<bool>,
    /// How many checks in a row have succeeded without waiting.
    streak: Cell<u8>,
}

thread_local!(static CALLER: AdaptiveSpin = const { AdaptiveSpin::new() });

impl AdaptiveSpin {
    pub(crate) const fn new() -> Self {
        Self {
            spins: Cell::new(false),
            streak: Cell::new(0),
        }
    }

    /// The state that this thread uses when it waits for a result or for room. A worker that waits
    /// for a job has its own.
    #[inline]
    pub(crate) fn of_caller<R>(wait: impl FnOnce(&Self) -> R) -> R {
        // Unlike `with`, `try_with` is marked `#[inline]`.
        CALLER
            .try_with(wait)
            .expect("a thread-local with no destructor is always available")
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

    /// The rest of [`wait`](Self::wait), for a caller whose first check has failed.
    #[inline(never)]
    pub(crate) fn after_miss<T>(
        &self,
        timeout: Duration,
        mut check: impl FnMut() -> Option<T>,
        sleep: impl FnOnce(Duration) -> Option<T>,
    ) -> Option<T> {
        let spins = self.spins.get() && timeout > MAX_SPIN && MAY_SPIN;
        if self.streak.replace(0) >= MIN_STREAK && spins {
            let_a_batch_build();
        }
        if spins && let Some(found) = check_eagerly(&mut check) {
            return Some(found);
        }
        let began = Instant::now();
        let mut found = None;
        while spins && found.is_none() && began.elapsed() < MAX_SPIN {
            // The thread that we wait for may need this core.
            std::thread::yield_now();
            found = check();
        }
        let found = found.or_else(|| sleep(timeout.saturating_sub(began.elapsed())));
        self.spins
            .set(found.is_some() && began.elapsed() < SHORT_WAIT);
        found
    }
}

/// Pauses so that the producer gets a few items ahead. A consumer that takes each item as it comes
/// pulls the producer's cache lines to its own core for every item, which slows both.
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

/// Spins for a few microseconds inside a poll, so that a quick result costs no wake-up. Returns
/// whether the task has ended. A thread spins only once until [`count_awaited`] is called, so
/// polling many unfinished handles pays for one spin.
pub(crate) fn ends_at_once(has_ended: impl Fn() -> bool) -> bool {
    AWAIT_MAY_SPIN.replace(false) && check_eagerly(|| has_ended().then_some(())).is_some()
}

/// Notes that an await has ended, which allows the next one to spin.
#[inline]
pub(crate) fn count_awaited() {
    AWAIT_MAY_SPIN.set(MAY_SPIN);
}
