//! Back-pressure: a caller waits for a free place, and the policy never applies to it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use scopeguard::{ScopeGuard, guard};

use super::{Executor, submit};
use crate::hooks::{Reason, Route};
use crate::pool::{Admission, Pool, Rejected, Reservation};
use crate::raw::Dismissal;
use crate::sync::spin::AdaptiveSpin;
use crate::sync::{block, coop};
use crate::task::{AsyncWork, Detached, Task, WithHandle, Work};

/// A place reserved for one task, whose submission therefore cannot be refused.
///
/// It counts as a queued task, and a shutdown waits for it, so use it promptly. Dropped unused, it
/// frees the place and counts as cancelled.
#[must_use = "the place is given back when this is dropped"]
pub struct Room<'a> {
    pool: &'a Arc<Pool>,
    /// Set if a thread was started for this place. Observers are told that route.
    pub(super) new_thread: Option<Route>,
}

impl Executor {
    /// Waits until a task would be accepted, and reserves that place. The policy does not apply.
    ///
    /// It is cancel-safe: the work stays with the caller until there is room, and a wait that is
    /// dropped holds nothing. Waiters get places in order of arrival. A plain submission does not
    /// queue behind them, and may take a place first. As with tokio's `Semaphore`, a wait that is
    /// kept but no longer polled keeps one place from later waiters once its turn has come.
    ///
    /// ```
    /// # tokio::runtime::Runtime::new()?.block_on(async {
    /// let pool = bounded_executor::Executor::builder("resize").threads(2).queue(4).build()?;
    /// for image in 0..100 {
    ///     pool.room().await?.execute(move || println!("resizing {image}"));
    /// }
    /// # Ok::<(), anyhow::Error>(()) })?; Ok::<(), anyhow::Error>(())
    /// ```
    pub async fn room(&self) -> Result<Room<'_>, Rejected> {
        coop::proceed().await;
        // A wait that is dropped counts as a submission that was cancelled.
        let waiting = guard((), |()| {
            self.pool.counters.count_without_place();
            self.pool.counters.count_dismissal(Dismissal::Cancelled);
        });
        let reservation = self.pool.reserve_when_free().await;
        ScopeGuard::into_inner(waiting);
        self.room_from(reservation)
    }

    /// [`room`](Self::room) for a thread, which it blocks for at most `timeout`.
    #[inline]
    pub fn wait_for_room(&self, timeout: Duration) -> Result<Room<'_>, Rejected> {
        let attempt = || self.pool.reserve_without_waiting();
        let sleep = |left| block::until(block::deadline_after(left), self.pool.reserve_when_free());
        let reservation = AdaptiveSpin::of_caller(|spin| spin.wait(timeout, attempt, sleep));
        self.room_from(reservation.unwrap_or(Err(Reason::TimedOut)))
    }

    /// Reserves a place if one is free now. Like a plain submission, it does not queue behind
    /// callers that wait for room. `None` if the executor is full, is shut down or could start no
    /// thread; that counts as no submission.
    pub fn try_room(&self) -> Option<Room<'_>> {
        Some(self.new_room(self.pool.reserve_unless_full()?.ok()?))
    }

    #[inline]
    fn room_from(&self, reservation: Result<Reservation, Reason>) -> Result<Room<'_>, Rejected> {
        Ok(self.new_room(reservation.map_err(|reason| self.pool.refuse(reason))?))
    }

    #[inline]
    fn new_room(&self, reservation: Reservation) -> Room<'_> {
        let new_thread = match reservation {
            Reservation::Permit => None,
            Reservation::NewWorker(first_job) => {
                // The room may be held for long, so the new thread must not wait for its task. It
                // starts as an ordinary worker, and the room keeps its permit.
                first_job.send(None);
                Some(first_job.route)
            }
        };
        self.pool.counters.rooms.fetch_add(1, Relaxed);
        Room {
            pool: &self.pool,
            new_thread,
        }
    }
}

impl Room<'_> {
    /// Like [`Executor::submit`].
    pub fn submit<W: Work>(self, work: W) -> Task<W::Output, W::Error> {
        accepted(submit::closure::<WithHandle, W>(
            self.pool,
            work,
            Some(self),
        ))
    }

    /// Like [`Executor::execute`].
    pub fn execute<W: Work<Output = ()>>(self, work: W) {
        accepted(submit::closure::<Detached, W>(self.pool, work, Some(self)));
    }

    /// Like [`Executor::submit_async`], with nothing to await.
    pub fn submit_async<W: AsyncWork>(self, work: W) -> Task<W::Output, W::Error> {
        accepted(submit::future::<WithHandle, W>(
            self.pool,
            submit::box_if_large(work),
            Some(self),
        ))
        .handle
    }

    /// Like [`Executor::execute_async`], with nothing to await.
    pub fn execute_async<W: AsyncWork<Output = ()>>(self, work: W) {
        accepted(submit::future::<Detached, W>(
            self.pool,
            submit::box_if_large(work),
            Some(self),
        ));
    }

    /// Hands the reserved permit to a task.
    #[inline]
    pub(super) fn into_admission(self) -> Admission {
        self.pool.counters.rooms.fetch_sub(1, Relaxed);
        std::mem::forget(self);
        Admission::Reserved(Reservation::Permit)
    }
}

#[inline]
fn accepted<H, W>(submitted: Result<H, Rejected<W>>) -> H {
    submitted.expect("a room's admission cannot fail")
}

impl Drop for Room<'_> {
    #[inline]
    fn drop(&mut self) {
        self.pool.counters.rooms.fetch_sub(1, Relaxed);
        self.pool.counters.count_dismissal(Dismissal::Cancelled);
        self.pool.return_unused_permit();
    }
}

impl fmt::Debug for Room<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Room")
            .field("executor", &self.pool.name)
            .finish_non_exhaustive()
    }
}
