//! A wrapper that shortens the build of every program that submits futures.
//!
//! rustc proves that an `async` block is `Send` by visiting all that it holds across an await, and
//! does not remember the proof. It repeats it for each generic function that the block passes
//! through, which is hundreds of times for a task, and takes seconds if the block runs a transaction.
//! This wrapper asks for the proof once, when it is made.

use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

pub(crate) struct KnownSend<F> {
    future: F,
    /// Keeps `F` from being changed to a supertype, which might not be `Send`.
    invariant: PhantomData<fn(F) -> F>,
}

// SAFETY: only `new` makes one, and it requires `F: Send`.
unsafe impl<F> Send for KnownSend<F> {}

impl<F: Send> KnownSend<F> {
    #[inline]
    pub(crate) fn new(future: F) -> Self {
        Self {
            future,
            invariant: PhantomData,
        }
    }
}

impl<F: Future> Future for KnownSend<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        // SAFETY: nothing moves the field out, and the wrapper is `Unpin` only if `F` is.
        unsafe { self.map_unchecked_mut(|this| &mut this.future) }.poll(context)
    }
}
