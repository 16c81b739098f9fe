//! Brief busy waits. Waking a sleeping thread takes tens of microseconds, which is hundreds of
//! small tasks, so a wait that is likely to be short is cheaper spent awake.

use std::cell::Cell;
use std::future::poll_fn;
use std::hint::spin_loop;
use std::pin::pin;
use std::ptr;
use std::sync::{Once, OnceLock};
use std::task::{Context, Poll, RawWakerVTable, Waker};
use std::time::{Duration, Instant};

use tokio::runtime::Handle;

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

    /// Checks, spins on `check` if the last wait was short, and then resorts to `sleep`.
    #[inline]
    pub(crate) fn wait<T>(
        &self,
        mut check: impl FnMut() -> Option<T>,
        sleep: impl FnOnce() -> Option<T>,
    ) -> Option<T> {
        check()
            .inspect(|_| self.count_hit())
            .or_else(|| self.after_miss(check, sleep))
    }

    #[inline(never)]
    pub(crate) fn after_miss<T>(
        &self,
        mut check: impl FnMut() -> Option<T>,
        sleep: impl FnOnce() -> Option<T>,
    ) -> Option<T> {
        // A model checker has no use for spinning, and needs the same steps on every run.
        let spins = self.spins.get() && cfg!(not(all(test, loom)));
        if self.streak.replace(0) >= STREAK && spins {
            let_a_batch_build();
        }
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
        self.spins.set(began.elapsed() < SHORT);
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

/// The async counterpart of [`Patience`]: how often this thread's awaits may still yield.
#[derive(Clone, Copy)]
enum Yields {
    Left(u8),
    UsedUpAt(Instant),
}

/// A yield on an idle runtime takes a fraction of a microsecond.
const MOST_YIELDS: u8 = 32;

thread_local!(static YIELDS: Cell<Yields> = const { Cell::new(Yields::Left(0)) });

/// Has tokio poll again once it has nothing else to do, if the last await was short. That keeps
/// its thread awake for a quick result, and unlike spinning holds up no other task.
pub(crate) fn look_again_soon(context: &mut Context<'_>) -> bool {
    match YIELDS.get() {
        Yields::Left(left @ 1..) if wakes_a_tokio_task(context.waker()) => {
            YIELDS.set(Yields::Left(left - 1));
            pin!(tokio::task::yield_now()).poll(context).is_pending()
        }
        _ => {
            YIELDS.set(Yields::UsedUpAt(Instant::now()));
            false
        }
    }
}

/// Only such a waker is sure to return to tokio's scheduler. Any other may belong to a `block_on`
/// inside the task, which would sleep on a yield that tokio never gets to deliver.
fn wakes_a_tokio_task(waker: &Waker) -> bool {
    static TOKIOS: OnceLock<&RawWakerVTable> = OnceLock::new();
    static ASKED: Once = Once::new();
    if let Some(tokios) = TOKIOS.get() {
        return ptr::eq(*tokios, waker.vtable());
    }
    // All of tokio's task wakers share one table, and the only way to see it is from a task.
    if let Ok(runtime) = Handle::try_current() {
        ASKED.call_once(|| {
            drop(runtime.spawn(poll_fn(|context| {
                Poll::Ready(TOKIOS.set(context.waker().vtable()))
            })))
        });
    }
    false
}

/// Notes that an await has ended.
pub(crate) fn count_awaited() {
    YIELDS.set(match YIELDS.get() {
        Yields::UsedUpAt(then) if then.elapsed() > SHORT => Yields::Left(0),
        _ => Yields::Left(MOST_YIELDS),
    });
}
