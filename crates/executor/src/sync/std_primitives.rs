//! The primitives of an ordinary build.

use std::cell::Cell;

pub(crate) use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
pub(crate) use std::sync::{Condvar, Mutex, MutexGuard};
pub(crate) use std::thread::sleep as pause;
pub(crate) use std::{thread, thread_local};

/// Runs `body`, and `last` after the thread-local destructors that `body` registered.
/// Destructors run in reverse order of registration, so ours is registered first.
pub(crate) fn with_exit_hook(body: impl FnOnce(), last: impl FnOnce() + 'static) {
    type ExitHook = scopeguard::ScopeGuard<(), Box<dyn FnOnce(())>>;
    thread_local!(static EXIT_HOOK: Cell<Option<ExitHook>> = const { Cell::new(None) });
    EXIT_HOOK.set(None);
    // `process::exit` runs the calling thread's destructors too. If `body` calls it, `last` must
    // not run, so it is stored only once `body` is over.
    scopeguard::defer!(EXIT_HOOK.set(Some(scopeguard::guard((), Box::new(|()| last())))));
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
