//! Keeps a panic in user code from unwinding through the pool.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};

/// A caught panic, with its payload.
pub struct Panic {
    message: Option<String>,
    /// The mutex only makes the payload `Sync`, which `anyhow` asks of an error.
    payload: Mutex<Box<dyn Any + Send>>,
}

impl From<Box<dyn Any + Send>> for Panic {
    #[cold]
    fn from(payload: Box<dyn Any + Send>) -> Self {
        let literal = payload.downcast_ref::<&str>().map(ToString::to_string);
        let message = literal.or_else(|| payload.downcast_ref::<String>().cloned());
        Self {
            message,
            payload: Mutex::new(payload),
        }
    }
}

impl Panic {
    /// The text given to `panic!`, if the payload is text.
    pub fn message(&self) -> Option<&str> {
        self.message.as_deref()
    }

    /// The payload, to downcast or to pass to [`std::panic::resume_unwind`].
    pub fn into_payload(self) -> Box<dyn Any + Send> {
        self.payload
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Display for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "panicked: {}",
            self.message().unwrap_or("(the payload is not text)")
        )
    }
}

impl fmt::Debug for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Panic").field(&self.message).finish()
    }
}

impl std::error::Error for Panic {}

/// Runs code whose panic the caller will pass on.
#[inline]
pub(crate) fn catch<R>(user_code: impl FnOnce() -> R) -> Result<R, Panic> {
    catch_unwind(AssertUnwindSafe(user_code)).map_err(Panic::from)
}

/// Runs code whose panic nobody could be given, and ignores that panic. The process's panic hook
/// has reported it already.
#[inline]
pub(crate) fn contain(user_code: impl FnOnce()) {
    if let Err(panic) = catch(user_code) {
        // A payload's destructor may panic too; the second payload is leaked to end the chain.
        std::mem::forget(catch(|| drop(panic)));
    }
}
