use std::sync::{Mutex, MutexGuard, PoisonError};

/// No invariant here depends on code that can panic while it holds a lock.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
