//! Every primitive that threads meet on: loom's in the models that `scripts/loom` runs, and the
//! real ones everywhere else.

use std::sync::PoisonError;
use std::time::Instant;

#[cfg(all(test, loom))]
pub(crate) use modelled::*;
#[cfg(not(all(test, loom)))]
pub(crate) use real::*;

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

#[cfg(not(all(test, loom)))]
mod real {
    pub(crate) use crossbeam_queue::SegQueue as Queue;
    pub(crate) use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
    pub(crate) use std::sync::{Condvar, Mutex, MutexGuard};
    pub(crate) use std::{thread, thread_local};

    /// Marks where a `SeqCst` write must precede a `SeqCst` read. That needs no instruction;
    /// loom, which weakens such accesses, is given a fence.
    #[inline(always)]
    pub(crate) fn write_then_read() {}

    /// Runs `body`, and `last` after the thread-local destructors that `body` registered.
    /// Destructors run in reverse order of registration, so ours is registered first.
    pub(crate) fn with_epilogue(body: impl FnOnce(), last: impl FnOnce() + 'static) {
        type Epilogue = scopeguard::ScopeGuard<(), Box<dyn FnOnce(())>>;
        thread_local!(static EPILOGUE: std::cell::Cell<Option<Epilogue>> = const { std::cell::Cell::new(None) });
        EPILOGUE.set(Some(scopeguard::guard((), Box::new(|()| last()))));
        body();
    }

    /// `std`'s cell behind the closure API through which loom checks each access.
    pub(crate) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

    impl<T> UnsafeCell<T> {
        pub(crate) fn new(value: T) -> Self {
            Self(std::cell::UnsafeCell::new(value))
        }

        #[inline(always)]
        pub(crate) fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
            access(self.0.get())
        }
    }
}

#[cfg(all(test, loom))]
mod modelled {
    use std::collections::VecDeque;
    use std::sync::atomic::Ordering::SeqCst;

    pub(crate) use loom::cell::UnsafeCell;
    pub(crate) use loom::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
    pub(crate) use loom::sync::{Condvar, Mutex, MutexGuard};
    pub(crate) use loom::{thread, thread_local};

    use super::lock;

    pub(crate) fn write_then_read() {
        loom::sync::atomic::fence(SeqCst);
    }

    pub(crate) fn with_epilogue(body: impl FnOnce(), last: impl FnOnce() + 'static) {
        body();
        last();
    }

    /// Stands in for crossbeam's queue, which loom cannot see into.
    pub(crate) struct Queue<T>(Mutex<VecDeque<T>>);

    impl<T> Queue<T> {
        pub(crate) fn new() -> Self {
            Self(Mutex::new(VecDeque::new()))
        }

        pub(crate) fn push(&self, item: T) {
            lock(&self.0).push_back(item);
        }

        pub(crate) fn pop(&self) -> Option<T> {
            lock(&self.0).pop_front()
        }

        pub(crate) fn len(&self) -> usize {
            lock(&self.0).len()
        }

        pub(crate) fn is_empty(&self) -> bool {
            self.len() == 0
        }
    }
}
