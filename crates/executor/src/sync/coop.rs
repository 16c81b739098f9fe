//! Takes part in tokio's cooperative scheduling, so that a loop over operations that are always
//! ready still lets timers and other tasks run.
//!
//! tokio gives each task a budget of operations. Once that is spent, tokio's own resources stay
//! pending until the task returns to the scheduler. Another library's `block_on` inside a task
//! never returns there, and would hang. So when the budget is spent, an operation here wakes itself
//! and yields once, and the next ones go ahead.

use std::cell::Cell;
use std::future::poll_fn;
use std::task::{Context, Poll};

use tokio::task::coop;

/// How many operations go ahead after a yield that did not refill the budget, before the next
/// yield.
const OPERATIONS_PER_YIELD: u8 = 128;

thread_local!(static UNTIL_YIELD: Cell<u8> = const { Cell::new(0) });

/// Spends one unit of the task's budget, or yields if there is none.
#[inline]
pub(crate) fn poll_proceed(context: &mut Context<'_>) -> Poll<()> {
    if coop::has_budget_remaining() {
        UNTIL_YIELD.set(0);
        return coop::poll_proceed(context).map(|unit| unit.made_progress());
    }
    // A waker with no data is a no-op one, as in `now_or_never`. Its owner will not poll again,
    // and would take a yield to mean that there is no result.
    if context.waker().data().is_null() {
        return Poll::Ready(());
    }
    if let Some(left) = UNTIL_YIELD.get().checked_sub(1) {
        UNTIL_YIELD.set(left);
        return Poll::Ready(());
    }
    UNTIL_YIELD.set(OPERATIONS_PER_YIELD);
    context.waker().wake_by_ref();
    Poll::Pending
}

pub(crate) async fn proceed() {
    poll_fn(poll_proceed).await;
}
