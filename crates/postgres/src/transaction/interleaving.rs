//! Detects branches of a body that alternate, without ever having two statements in flight at once.
//!
//! Their statements look like one sequence, yet a `ROLLBACK TO` in one branch undoes the other's
//! work. They differ from one sequence in how they wait: while one branch's statement runs, the
//! other waits for something else, such as a timer or a channel, and starts its next statement when
//! that wakes it.
//!
//! To see those waits, the body is polled with our own waker from its first savepoint on.
//! Statements are given the task's waker instead, so every outstanding clone of ours belongs to
//! some other wait, and every call of it is the end of one.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use crate::sync::lock;

pub(super) struct InterleavingDetector(Mutex<Wakeups>);

struct Wakeups {
    /// The waker that the transaction itself was polled with.
    task: Waker,
    /// Our waker was called since this poll began.
    woken: bool,
    /// Our waker was called before this poll began, and may be the reason for it.
    woken_for_this_poll: bool,
    /// A statement returned `Pending` during this poll.
    statement_is_pending: bool,
    /// Something else was waiting while the latest statement or hook was started or ran.
    other_waited: bool,
}

impl InterleavingDetector {
    pub fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::new(Wakeups {
            task: Waker::noop().clone(),
            woken: false,
            woken_for_this_poll: false,
            statement_is_pending: false,
            other_waited: false,
        })))
    }

    /// Polls the body with our waker, and notes whether it waits for a statement and something
    /// else.
    pub fn poll_body<F: Future>(
        self: &Arc<Self>,
        body: Pin<&mut F>,
        cx: &Context<'_>,
    ) -> Poll<F::Output> {
        let mut state = lock(&self.0);
        state.task.clone_from(cx.waker());
        state.woken_for_this_poll = std::mem::take(&mut state.woken);
        state.statement_is_pending = false;
        drop(state);
        let polled = body.poll(&mut Context::from_waker(&Arc::clone(self).into()));

        let other_waits = Arc::strong_count(self) > 1;
        let mut state = lock(&self.0);
        state.other_waited |= state.statement_is_pending && (other_waits || state.woken);
        polled
    }

    /// Polls a statement without our waker, so that its wait is not taken for another branch's.
    pub fn poll_statement<F: Future>(
        self: &Arc<Self>,
        statement: Pin<&mut F>,
        cx: &mut Context<'_>,
    ) -> Poll<F::Output> {
        // A combinator such as `FuturesUnordered` has wakers of its own, which must be used.
        let is_ours = cx.waker().data() == Arc::as_ptr(self).cast();
        let waker = if is_ours {
            lock(&self.0).task.clone()
        } else {
            cx.waker().clone()
        };
        let polled = statement.poll(&mut Context::from_waker(&waker));
        lock(&self.0).statement_is_pending |= polled.is_pending();
        polled
    }

    /// Call from inside the body, when it starts a statement or adds a hook. True if this may be
    /// another branch: something else waited during the previous work, and has woken the body
    /// since.
    pub fn begin_work(self: &Arc<Self>) -> bool {
        // One reference is the transaction's, and one is the waker of this poll.
        let other_waits = Arc::strong_count(self) > 2;
        let mut state = lock(&self.0);
        let was_woken = state.woken || state.woken_for_this_poll;
        std::mem::replace(&mut state.other_waited, other_waits) && was_woken
    }
}

impl Wake for InterleavingDetector {
    fn wake(self: Arc<Self>) {
        let task = {
            let mut state = lock(&self.0);
            state.woken = true;
            state.task.clone()
        };
        drop(self);
        task.wake();
    }
}
