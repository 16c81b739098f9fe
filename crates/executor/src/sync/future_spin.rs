//! Keeps a worker awake between the polls of a future whose I/O is quick. Otherwise every await
//! would cost a sleep and a wake-up, which take longer than an exchange on a local socket.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Instant;

use super::spin::{self, SHORT_WAIT};

/// Passes a wake-up on, and notes it for the spin to see. The note is only a hint.
struct NotingWaker {
    inner: Waker,
    woken: AtomicBool,
}

impl Wake for NotingWaker {
    fn wake(self: Arc<Self>) {
        // In this order, so that the thread cannot end its spin and still go to sleep.
        self.inner.wake_by_ref();
        self.woken.store(true, Relaxed);
    }
}

/// The state for one future, which a thread blocks on and so always polls with the same waker.
#[derive(Default)]
pub(crate) struct FutureSpin {
    pending_since: Option<Instant>,
    waker: Option<Arc<NotingWaker>>,
}

impl FutureSpin {
    /// Polls `future`. If it is pending and its last wait was short, this spins for its wake-up
    /// before returning.
    #[inline]
    pub(crate) fn poll<F: Future>(
        &mut self,
        future: Pin<&mut F>,
        context: &mut Context<'_>,
    ) -> Poll<F::Output> {
        let noting = self.waker_if_worth_spinning(context.waker());
        let waker = noting.clone().map(Waker::from);
        let waker = waker.as_ref().unwrap_or(context.waker());
        let polled = future.poll(&mut Context::from_waker(waker));
        if polled.is_pending() {
            self.pending_since = Some(Instant::now());
            if let Some(noting) = noting {
                spin::for_wake_up(|| noting.woken.load(Relaxed));
            }
        }
        polled
    }

    #[inline]
    fn waker_if_worth_spinning(&mut self, inner: &Waker) -> Option<Arc<NotingWaker>> {
        (self.pending_since?.elapsed() < SHORT_WAIT).then(|| {
            let noting = self.waker.get_or_insert_with(|| {
                let (inner, woken) = (inner.clone(), AtomicBool::new(false));
                Arc::new(NotingWaker { inner, woken })
            });
            noting.woken.store(false, Relaxed);
            Arc::clone(noting)
        })
    }
}
