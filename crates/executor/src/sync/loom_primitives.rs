//! The primitives of a loom build. They must synchronise no more than the real ones, or a model
//! would pass with an ordering that is too weak.

use std::sync::atomic::Ordering::{self, Acquire, SeqCst};

pub(crate) use loom::cell::UnsafeCell;
pub(crate) use loom::sync::{Condvar, Mutex, MutexGuard};
pub(crate) use loom::{thread, thread_local};

/// Runs `check` under every interleaving with up to two preemptions.
pub(crate) fn model(check: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(2);
    builder.max_branches = 10_000;
    builder.check(check);
}

/// For a thread that waits in a loop for another to finish a step. Two such threads could take turns
/// without end, so loom finishes this run without branching. Other runs have the step finished in time.
pub(crate) fn pause(_: std::time::Duration) {
    loom::skip_branch();
    thread::yield_now();
}

/// loom has no order among thread-local destructors, so here `last` simply follows `body`.
pub(crate) fn with_exit_hook(body: impl FnOnce(), last: impl FnOnce() + 'static) {
    body();
    last();
}

/// Bookkeeping that loom does not see, so using it orders nothing.
struct Untracked<T>(std::sync::Mutex<T>);

impl<T> Untracked<T> {
    fn new(value: T) -> Self {
        Self(value.into())
    }

    fn get(&self) -> std::sync::MutexGuard<'_, T> {
        self.0.lock().unwrap()
    }
}

/// Wraps one of loom's atomics to add the rule of `SeqCst` that loom applies only in part: a
/// `SeqCst` load returns nothing older than the last `SeqCst` write.
///
/// Fences cannot stand in for that rule. Each of loom's `SeqCst` fences synchronises with all the
/// earlier ones, so one would make up for a weak ordering anywhere else.
macro_rules! atomic {
    ($name:ident, $value:ty $(, $method:ident = $apply:expr)*) => {
        pub(crate) struct $name {
            atomic: loom::sync::atomic::$name,
            /// What the last `SeqCst` write stored, and every write since.
            recent: Untracked<Vec<$value>>,
        }

        // Every type gets the same methods, whichever of them the pool uses.
        #[allow(dead_code)]
        impl $name {
            pub(crate) fn new(value: $value) -> Self {
                let atomic = loom::sync::atomic::$name::new(value);
                // loom skips an outdated value only if that was stored with `SeqCst` too. This
                // saves it from exploring reads of the first value that `load` would discard.
                atomic.store(value, SeqCst);
                Self { atomic, recent: Untracked::new(vec![value]) }
            }

            fn record(&self, value: $value, order: Ordering) {
                let mut recent = self.recent.get();
                if order == SeqCst {
                    recent.clear();
                }
                recent.push(value);
            }

            #[track_caller]
            pub(crate) fn load(&self, order: Ordering) -> $value {
                let value = self.atomic.load(order);
                if order != SeqCst || self.recent.get().contains(&value) {
                    return value;
                }
                // An exchange always reads the newest value, and this one changes nothing.
                let (Ok(newest) | Err(newest)) =
                    self.atomic.compare_exchange(value, value, Acquire, Acquire);
                newest
            }

            #[track_caller]
            pub(crate) fn store(&self, value: $value, order: Ordering) {
                self.atomic.store(value, order);
                self.record(value, order);
            }

            #[track_caller]
            pub(crate) fn swap(&self, value: $value, order: Ordering) -> $value {
                let old = self.atomic.swap(value, order);
                self.record(value, order);
                old
            }

            #[track_caller]
            pub(crate) fn compare_exchange(
                &self,
                old: $value,
                new: $value,
                success: Ordering,
                failure: Ordering,
            ) -> Result<$value, $value> {
                let exchanged = self.atomic.compare_exchange(old, new, success, failure);
                exchanged.inspect(|_| self.record(new, success))
            }

            #[track_caller]
            pub(crate) fn fetch_update(
                &self,
                set: Ordering,
                fetch: Ordering,
                mut change: impl FnMut($value) -> Option<$value>,
            ) -> Result<$value, $value> {
                let mut old = self.load(fetch);
                while let Some(new) = change(old) {
                    match self.compare_exchange(old, new, set, fetch) {
                        Ok(_) => return Ok(old),
                        Err(newer) => old = newer,
                    }
                }
                Err(old)
            }

            $(
                #[track_caller]
                pub(crate) fn $method(&self, operand: $value, order: Ordering) -> $value {
                    let old = self.atomic.$method(operand, order);
                    self.record($apply(old, operand), order);
                    old
                }
            )*
        }

        impl Default for $name {
            fn default() -> Self {
                Self::new(Default::default())
            }
        }
    };
}

macro_rules! atomic_integer {
    ($name:ident, $value:ty) => {
        atomic!(
            $name,
            $value,
            fetch_add = <$value>::wrapping_add,
            fetch_sub = <$value>::wrapping_sub,
            fetch_or = std::ops::BitOr::bitor,
            fetch_and = std::ops::BitAnd::bitand
        );
    };
}

atomic!(AtomicBool, bool);
atomic_integer!(AtomicU32, u32);
atomic_integer!(AtomicU64, u64);
atomic_integer!(AtomicUsize, usize);

impl AtomicU32 {
    /// Fails the model unless every access so far happened before this call.
    pub(crate) fn assert_exclusive(&mut self) {
        self.atomic.with_mut(|_| ());
    }
}
