//! Blocks a thread on a future, with no runtime.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use super::{Condvar, Mutex, lock, thread_local, wait};

/// A waker that a thread can sleep on.
struct Signal {
    raised: Mutex<bool>,
    condvar: Condvar,
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        *lock(&self.raised) = true;
        self.condvar.notify_one();
    }
}

impl Signal {
    fn new() -> Arc<Self> {
        Arc::new(Self {
            raised: Mutex::new(false),
            condvar: Condvar::new(),
        })
    }

    fn block_on<F: Future>(
        self: Arc<Self>,
        future: F,
        deadline: Option<Instant>,
    ) -> Option<F::Output> {
        let waker = Waker::from(Arc::clone(&self));
        let mut future = pin!(future);
        loop {
            if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                return Some(output);
            }
            let mut raised = lock(&self.raised);
            loop {
                if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                    return None;
                }
                if std::mem::take(&mut *raised) {
                    break;
                }
                raised = wait(&self.condvar, raised, deadline);
            }
        }
    }
}

/// `None` for a timeout too long to represent, which is as good as for ever.
pub(crate) fn deadline_after(timeout: Duration) -> Option<Instant> {
    Instant::now().checked_add(timeout)
}

/// Waits for one of this crate's own futures. `None` if the deadline came first.
///
/// Those futures never block inside `poll`, so these waits never nest. A thread can therefore use
/// one signal for all of them, and allocate nothing.
pub(crate) fn until<F: Future>(deadline: Option<Instant>, future: F) -> Option<F::Output> {
    thread_local!(static SIGNAL: Arc<Signal> = Signal::new());
    SIGNAL
        .try_with(Arc::clone)
        .unwrap_or_else(|_| Signal::new())
        .block_on(future, deadline)
}

/// Waits for a user's future. That may itself block inside `poll`, for instance in a `join`, so it
/// needs a signal of its own.
pub(crate) fn to_end<F: Future>(future: F) -> F::Output {
    Signal::new()
        .block_on(future, None)
        .expect("a wait with no deadline cannot time out")
}
