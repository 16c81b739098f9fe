//! Notices `join!` branches that take turns, so that no two statements are ever under way at once.
//!
//! Their statements look like one sequence, yet a `ROLLBACK TO` in one branch undoes the other's.
//! What gives them away is the waiting: while one branch's statement runs, the other waits for
//! something else, a timer or a channel, and its next statement follows that wake-up. So from its
//! first savepoint on, a body is polled with a waker of ours. Statements bypass it, and every
//! clone of it therefore belongs to some other wait.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use crate::sync::lock;

pub(super) struct InterleavingDetector(Mutex<Wakeups>);

struct Wakeups {
    /// The waker that the transaction itself was polled with.
    task: Waker,
    /// Another wait has ended since this poll began.
    woken: bool,
    /// One had ended before that, and so may be why the body is polled.
    woken_for_this_poll: bool,
    statement_is_pending: bool,
    /// Work was done while something else waited.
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

    /// Call from inside the body, when it starts a statement or adds a hook. True if that may be
    /// another branch's turn.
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
