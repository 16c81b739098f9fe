//! The C library's exit hook, which `std` does not offer.

use std::ffi::c_int;

// SAFETY: this is the signature in the C standard, and any function may be registered.
unsafe extern "C" {
    safe fn atexit(hook: extern "C" fn()) -> c_int;
}

/// Runs `hook` when the process exits normally, on the exiting thread. That thread's thread-local
/// destructors may have run by then.
pub(crate) fn register(hook: extern "C" fn()) {
    // Miri has no `atexit`, and a model's pools exist only inside the model.
    if cfg!(not(any(miri, all(test, loom)))) {
        // It fails only when memory has run out.
        atexit(hook);
    }
}
