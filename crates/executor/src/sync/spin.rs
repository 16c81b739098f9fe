//! Brief busy waits. Waking a sleeping thread takes tens of microseconds, which is hundreds of
//! small tasks, so a wait that is likely to be short is cheaper spent awake.
//!
//! But a spin can also be pure loss: when work comes at a steady pace a little too slow for it, or
//! when the core is shared and a yield gives away a whole time slice. So each thread has a *budget*.
//! Spinning spends it, and each sleep that is avoided refills it. A small share of all time is added
//! too, so that a thread that has stopped spinning tries again now and then.

use std::cell::Cell;
use std::hint::spin_loop;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// A model checker has no use for spinning, and needs the same steps on every run.
pub(super) const MAY_SPIN: bool = cfg!(not(all(test, loom)));
/// How many checks a spin makes before it starts yielding the core. They take a few microseconds.
const EAGER_CHECKS: u32 = 128;
/// The longest spin. It is long enough for the other thread to wake up, so that two threads that
/// both sleep between turns can get back to spinning.
const MAX_SPIN: Duration = Duration::from_micros(50);
/// A wait that ended this soon, including its wake-up, would have been cheaper as a spin.
pub(super) const SHORT_WAIT: Duration = Duration::from_micros(120);
/// Long enough for a producer to queue a batch.
const BATCH_PAUSE: Duration = Duration::from_micros(2);

/// A thread that got this many items in a row without waiting is consuming a steady stream, and
/// gains from [`let_a_batch_build`]. With fewer, the other thread is probably waiting for each
/// answer or for a tiny queue, and a pause would only delay it.
const MIN_STREAK: u8 = 12;

/// What a successful spin is worth to an idle worker: the processor time of a sleep and a wake-up.
const SLEEP_COST_NS: i64 = 8000;
/// What it is worth to a thread that is in the middle of its work, which a wake-up would delay.
const DELAY_COST_NS: i64 = 50_000;
/// Reading the clock would slow the quickest waits, so the eager checks are taken to cost this much.
const EAGER_COST_NS: i64 = 3000;
/// The least that each item of a streak adds. A thread with much to do loses more by sleeping.
const MIN_ITEM_NS: i64 = 100;
/// Every budget also grows once in each period, and all at the same moment. Two threads that wait for
/// each other gain from spinning only if both do it, so they must try again together.
const PERIOD: Duration = Duration::from_millis(16);
const GROWTH_NS: i64 = 250_000;
/// The most that the budget can be above or below zero: about a time slice.
const MAX_BUDGET_NS: i64 = 4_000_000;

/// Decides whether a thread spins before it sleeps: only if its last wait was short, and its budget
/// is above zero.
pub(crate) struct AdaptiveSpin {
    /// What a spin that succeeds adds to the budget.
    success_ns: i64,
    was_short: Cell<bool>,
    budget_ns: Cell<i64>,
    /// The number of the period in which the budget last grew.
    period: Cell<i64>,
    /// How long the last wait took, if it was short and ended in a sleep.
    slept_ns: Cell<Option<i64>>,
    /// How long this thread waited for each item when it last slept.
    item_ns: Cell<i64>,
    /// How many checks in a row have succeeded without waiting.
    streak: Cell<u8>,
}

thread_local!(static CALLER: AdaptiveSpin = const { AdaptiveSpin::new(DELAY_COST_NS) });

impl AdaptiveSpin {
    pub(crate) const fn for_idle_worker() -> Self {
        Self::new(SLEEP_COST_NS)
    }

    const fn new(success_ns: i64) -> Self {
        Self {
            success_ns,
            was_short: Cell::new(false),
            budget_ns: Cell::new(0),
            period: Cell::new(-1),
            slept_ns: Cell::new(None),
            item_ns: Cell::new(MIN_ITEM_NS),
            streak: Cell::new(0),
        }
    }

    /// The state that this thread uses when it waits for a result, for room or for a future. A
    /// worker that waits for a job has its own.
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

    /// Checks, spins on `check` if that has been paying, and then resorts to `sleep`, which is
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
        let streak = self.streak.replace(0);
        self.credit_streak(streak.into());
        let spins = self.was_short.get() && self.budget_ns.get() > 0;
        let spins = spins && timeout > MAX_SPIN && MAY_SPIN;
        if spins && streak >= MIN_STREAK {
            let_a_batch_build();
        }
        if spins && let Some(found) = check_eagerly(&mut check) {
            self.add_to_budget(self.success_ns - EAGER_COST_NS);
            return Some(found);
        }
        let began = self.refill();
        let mut found = None;
        if spins {
            self.add_to_budget(-EAGER_COST_NS);
            found = self.check_between_yields(began, check);
        }
        let sleeps = found.is_none();
        let found = found.or_else(|| sleep(timeout.saturating_sub(began.elapsed())));
        let waited = began.elapsed();
        let is_short = found.is_some() && waited < SHORT_WAIT;
        self.slept_ns
            .set((sleeps && is_short).then(|| nanos(waited)));
        // A long spin that succeeded was a yield to another thread. The budget judges that.
        self.was_short.set(is_short || !sleeps);
        found
    }

    /// A yield may last a whole time slice and still pay, if the slice went to the thread that makes
    /// our items. So each item that was ready after a spin is worth the wait that it had with sleeps.
    fn credit_streak(&self, streak: i64) {
        match self.slept_ns.take() {
            Some(slept) => {
                self.item_ns.set(MIN_ITEM_NS.max(slept / (streak + 1)));
                self.add_to_budget(streak * MIN_ITEM_NS);
            }
            None => self.add_to_budget(streak * self.item_ns.get()),
        }
    }

    /// Adds the growth of the periods since the last call, and returns the present time.
    fn refill(&self) -> Instant {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        let now = Instant::now();
        let period = nanos(now - *START) / nanos(PERIOD);
        self.add_to_budget((period - self.period.replace(period)) * GROWTH_NS);
        now
    }

    /// Spins for up to [`MAX_SPIN`]. The budget loses that time, and gains by a success.
    fn check_between_yields<T>(
        &self,
        began: Instant,
        mut check: impl FnMut() -> Option<T>,
    ) -> Option<T> {
        let (mut found, mut spun) = (None, Duration::ZERO);
        while found.is_none() && spun < MAX_SPIN {
            // The thread that we wait for may need this core.
            std::thread::yield_now();
            (found, spun) = (check(), began.elapsed());
        }
        self.add_to_budget(found.as_ref().map_or(0, |_| self.success_ns) - nanos(spun));
        found
    }

    #[inline]
    fn add_to_budget(&self, change_ns: i64) {
        let budget = self.budget_ns.get().saturating_add(change_ns);
        self.budget_ns
            .set(budget.clamp(-MAX_BUDGET_NS, MAX_BUDGET_NS));
    }
}

fn nanos(time: Duration) -> i64 {
    time.as_nanos().try_into().unwrap_or(i64::MAX)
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

/// Spins for the wake-up of a future that this thread blocks on.
pub(super) fn for_wake_up(is_woken: impl Fn() -> bool) {
    AdaptiveSpin::of_caller(|spin| {
        let began = spin.refill();
        if MAY_SPIN && spin.budget_ns.get() > 0 && !is_woken() {
            spin.check_between_yields(began, || is_woken().then_some(()));
        }
    });
}

/// After a spin in vain, this many awaits must end before the next one.
const AWAITS_AFTER_MISS: u8 = 8;

thread_local!(static AWAITS_UNTIL_SPIN: Cell<u8> = const { Cell::new(1) });

/// Spins for a few microseconds inside a poll, so that a quick result costs no wake-up. Returns
/// whether the task has ended. A thread spins again only after an await has ended, so
/// polling many unfinished handles pays for one spin.
pub(crate) fn ends_at_once(has_ended: impl Fn() -> bool) -> bool {
    if !MAY_SPIN || AWAITS_UNTIL_SPIN.get() > 0 {
        return false;
    }
    let ended = check_eagerly(|| has_ended().then_some(())).is_some();
    AWAITS_UNTIL_SPIN.set(if ended { 1 } else { AWAITS_AFTER_MISS });
    ended
}

/// Notes that an await has ended.
#[inline]
pub(crate) fn count_awaited() {
    AWAITS_UNTIL_SPIN.set(AWAITS_UNTIL_SPIN.get().saturating_sub(1));
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    /// How often a wait that never succeeds checks before it sleeps.
    fn checks(was_short: bool, budget_ns: i64, timeout: Duration) -> u32 {
        let (spin, mut checks) = (AdaptiveSpin::for_idle_worker(), 0);
        spin.was_short.set(was_short);
        spin.budget_ns.set(budget_ns);
        let check = || {
            checks += 1;
            None::<()>
        };
        assert_eq!(spin.wait(timeout, check, |_| None), None);
        checks
    }

    #[test]
    fn a_wait_spins_only_after_a_short_one_with_budget_and_time_left() {
        assert!(checks(true, 1, Duration::MAX) > EAGER_CHECKS);
        assert_eq!(checks(false, 1, Duration::MAX), 1);
        assert_eq!(checks(true, 0, Duration::MAX), 1);
        assert_eq!(checks(true, 1, Duration::ZERO), 1);
        assert_eq!(checks(true, 1, MAX_SPIN), 1);
    }

    #[test]
    fn a_spin_in_vain_is_charged_to_the_budget() {
        let spin = AdaptiveSpin::for_idle_worker();
        let found = spin.check_between_yields(Instant::now(), || None::<()>);
        assert_eq!(found, None);
        assert!(spin.budget_ns.get() <= -nanos(MAX_SPIN));
    }
}
