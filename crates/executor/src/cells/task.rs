//! One allocation shared by a queued job and its handle.
//!
//! The job's side is a [`Waiting`], which becomes a [`Writer`] once it has claimed the work. The
//! handle's side is a [`Reader`], with any number of [`Control`]s. Each owns a share of the cell.
//! The stage holds the work until the claim and the result after the end; [`State`] names its
//! one legitimate user at every moment.

use std::alloc::Layout;
use std::mem::{self, ManuallyDrop};
use std::ptr::NonNull;
use std::task::Waker;

use super::spare;
use super::state::{End, Purpose, Seen, State};
use crate::panic::contain;
use crate::pool::{Pool, PoolId};
use crate::sync::UnsafeCell;
use crate::task_error::Dismissal;

/// Work that can be ended without running.
pub(crate) trait Dismiss: Send + 'static {
    fn dismiss(self, pool: &Pool, why: Dismissal);
}

pub(crate) enum Ending<T, F> {
    Value(T),
    Failure(F),
    Dismissed(Dismissal),
}

struct Header {
    state: State,
    pool: PoolId,
    waker: UnsafeCell<Option<Waker>>,
}

/// The tag is in the state word, which keeps a small task within 32 bytes.
union Stage<W, T, F> {
    work: ManuallyDrop<W>,
    value: ManuallyDrop<T>,
    failure: ManuallyDrop<F>,
}

/// `repr(C)`, so that a pointer to any cell is a pointer to its header.
#[repr(C)]
struct Cell<W, T, F> {
    header: Header,
    stage: UnsafeCell<Stage<W, T, F>>,
}

/// A cell with its types erased.
trait AnyCell {
    /// # Safety
    /// The caller made the claim, and has not taken the work.
    unsafe fn withdraw(&self, pool: &Pool);
}

/// A cell with the type of its work erased.
trait CellOf<T, F>: AnyCell {
    /// # Safety
    /// The task ended with `end`, and this is the only call.
    unsafe fn take_ending(&self, end: End) -> Ending<T, F>;
}

impl<W, T, F> Cell<W, T, F> {
    /// # Safety
    /// The caller made the claim, and this is the only call.
    #[inline]
    unsafe fn take_work(&self) -> W {
        // SAFETY: the stage holds the work until its one claimant takes it.
        self.stage
            .with_mut(|stage| unsafe { ManuallyDrop::take(&mut (*stage).work) })
    }
}

impl<W: Dismiss, T, F> AnyCell for Cell<W, T, F> {
    unsafe fn withdraw(&self, pool: &Pool) {
        // SAFETY: passed on from the caller.
        unsafe { self.take_work() }.dismiss(pool, Dismissal::Cancelled);
    }
}

impl<W: Dismiss, T, F> CellOf<T, F> for Cell<W, T, F> {
    unsafe fn take_ending(&self, end: End) -> Ending<T, F> {
        // SAFETY: the writer stored the field that `end` names before it published `end`.
        self.stage.with_mut(|stage| unsafe {
            match end {
                End::Value => Ending::Value(ManuallyDrop::take(&mut (*stage).value)),
                End::Failure => Ending::Failure(ManuallyDrop::take(&mut (*stage).failure)),
                End::Dismissed(why) => Ending::Dismissed(why),
            }
        })
    }
}

/// One owner of a cell. The last one frees it, by which time the stage has been emptied.
struct Share<C: ?Sized>(NonNull<C>);

// SAFETY: `pair` admits only `Send` contents, and the state word hands each part to one thread
// at a time, with acquire and release ordering.
unsafe impl<C: ?Sized> Send for Share<C> {}
// SAFETY: as above; no reference to the contents is ever given out.
unsafe impl<C: ?Sized> Sync for Share<C> {}

impl<C: ?Sized> Share<C> {
    /// A reference to the whole header must not be live while a share is given up, since another
    /// thread may free the cell at once. One to the atomic alone may be, as in `Arc`.
    #[inline]
    fn state(&self) -> &State {
        // SAFETY: this share keeps the cell alive, and its header comes first.
        unsafe { &(*self.0.cast::<Header>().as_ptr()).state }
    }

    /// # Safety
    /// The state word gives the waker to the caller.
    unsafe fn with_waker<R>(&self, access: impl FnOnce(&mut Option<Waker>) -> R) -> R {
        // SAFETY: this share keeps the cell alive, and the caller has the waker to itself.
        unsafe {
            self.0
                .cast::<Header>()
                .as_ref()
                .waker
                .with_mut(|waker| access(&mut *waker))
        }
    }

    #[inline]
    fn cell(&self) -> &C {
        // SAFETY: this share keeps the cell alive.
        unsafe { self.0.as_ref() }
    }

    /// Publishes the end and wakes the reader. Returns the share if there is no reader.
    ///
    /// # Safety
    /// The caller made the claim, has stored what `end` names, and calls this once.
    #[inline]
    unsafe fn finish(self, end: End) -> Option<Self> {
        let before = self.state().finish(end);
        if !before.needs_follow_up() {
            mem::forget(self);
            return None;
        }
        // SAFETY: the waker was lent when the task ended, and cannot be recalled after that.
        let waker = before
            .waker_lent()
            .then(|| unsafe { self.with_waker(Option::take) });
        let unread = before.unread().then_some(self);
        if let Some(waker) = waker.flatten() {
            contain(|| waker.wake());
        }
        unread
    }
}

impl<C: ?Sized> Drop for Share<C> {
    #[inline]
    fn drop(&mut self) {
        if self.state().remove_owner() {
            let layout = Layout::for_value(self.cell());
            // SAFETY: no other owner remains, and the header is all that is left to drop.
            unsafe {
                self.0.cast::<Header>().drop_in_place();
                spare::free(self.0.cast(), layout);
            }
        }
    }
}

#[inline]
pub(crate) fn pair<W, T, F>(pool: PoolId, work: W) -> (Waiting<W, T, F>, Reader<T, F>)
where
    W: Dismiss,
    T: Send + 'static,
    F: Send + 'static,
{
    let header = Header {
        state: State::new(),
        pool,
        waker: UnsafeCell::new(None),
    };
    let stage = UnsafeCell::new(Stage {
        work: ManuallyDrop::new(work),
    });
    let cell = spare::allocate(Cell { header, stage });
    (Waiting(Share(cell)), Reader(Some(Share(cell))))
}

/// The job's side before the claim. Dropping it unclaimed would leak the work, so jobs never do.
pub(crate) struct Waiting<W, T, F>(Share<Cell<W, T, F>>);

impl<W, T, F> Waiting<W, T, F> {
    pub(crate) fn mark_spawned(&self) {
        self.0.state().mark_spawned();
    }

    /// `None` if a canceller came first.
    #[inline]
    pub(crate) fn claim(self, purpose: Purpose) -> Option<(W, Writer<W, T, F>)> {
        if !self.0.state().claim(purpose) {
            return None;
        }
        // SAFETY: only the winner of the claim gets here.
        let work = unsafe { self.0.cell().take_work() };
        Some((work, Writer(self.0)))
    }
}

/// The right to end the task. Only a claim makes one.
pub(crate) struct Writer<W, T, F>(Share<Cell<W, T, F>>);

impl<W: Dismiss, T, F> Writer<W, T, F> {
    #[inline]
    pub(crate) fn state(&self) -> &State {
        self.0.state()
    }

    /// Hands the ending back if the handle is gone.
    #[inline]
    pub(crate) fn resolve(self, ending: Ending<T, F>) -> Option<Ending<T, F>> {
        let store = |new| {
            // SAFETY: between the claim and the end the stage is empty, and the claimant's alone.
            self.0
                .cell()
                .stage
                .with_mut(|stage| unsafe { stage.write(new) });
        };
        let end = match ending {
            Ending::Value(value) => {
                store(Stage {
                    value: ManuallyDrop::new(value),
                });
                End::Value
            }
            Ending::Failure(failure) => {
                store(Stage {
                    failure: ManuallyDrop::new(failure),
                });
                End::Failure
            }
            Ending::Dismissed(why) => End::Dismissed(why),
        };
        // SAFETY: a writer is the claimant, and is consumed here.
        let unread = unsafe { self.0.finish(end) }?;
        // SAFETY: the reader left before the end, so it takes nothing.
        Some(unsafe { unread.cell().take_ending(end) })
    }
}

/// The handle's side, until its ending is taken. Call [`Reader::leave`] before dropping it, or
/// that ending leaks. It is two words, so that it travels in registers.
pub(crate) struct Reader<T, F>(Option<Share<dyn CellOf<T, F>>>);

impl<T, F> Reader<T, F> {
    /// `None` once the ending has been taken.
    #[inline]
    pub(crate) fn see(&self) -> Option<Seen> {
        Some(self.0.as_ref()?.state().see())
    }

    #[inline]
    pub(crate) fn try_take(&mut self) -> Option<Ending<T, F>> {
        let end = self.see()?.end()?;
        // SAFETY: the task ended while the reader was present, and its one share goes with this.
        Some(unsafe { self.0.take()?.cell().take_ending(end) })
    }

    /// Asks for a wake-up at the end. False if the task has ended already.
    pub(crate) fn register(&mut self, waker: &Waker) -> bool {
        let Some(share) = &self.0 else { return false };
        let state = share.state();
        if state.see().waker_lent() && !state.set_waker_lent(false) {
            return false;
        }
        // SAFETY: the waker is not lent, and only this reader can lend it.
        unsafe {
            share.with_waker(|slot| match slot {
                Some(known) => known.clone_from(waker),
                None => *slot = Some(waker.clone()),
            });
        }
        state.set_waker_lent(true)
    }

    /// Gives up on the ending. Returns it if it has come and was never taken.
    #[inline]
    pub(crate) fn leave(&mut self) -> Option<Ending<T, F>> {
        let share = self.0.take()?;
        let end = share.state().mark_unread().end()?;
        // SAFETY: as in `try_take`.
        Some(unsafe { share.cell().take_ending(end) })
    }

    pub(crate) fn control(&self) -> Option<Control> {
        let share = self.0.as_ref()?;
        share.state().add_owner();
        Some(Control(Share(share.0)))
    }
}

/// The right to cancel.
pub(crate) struct Control(Share<dyn AnyCell>);

impl Control {
    pub(crate) fn pool(&self) -> PoolId {
        // SAFETY: this share keeps the cell alive, and the field never changes.
        unsafe { (*self.0.0.cast::<Header>().as_ptr()).pool }
    }

    pub(crate) fn state(&self) -> &State {
        self.0.state()
    }

    /// Whether a task that has not ended, and still has its handle, has another `Control`.
    pub(crate) fn has_other_cancellers(&self) -> bool {
        // The job, the handle and this one.
        self.state().see().owners() > 3
    }

    /// Ends a task that nobody has claimed, or asks a running one to stop. Returns the state
    /// that it found.
    pub(crate) fn cancel(&self) -> Seen {
        let state = self.0.state();
        let Some(pool) = self.pool().find() else {
            return state.see();
        };
        let before = state.cancel();
        if before.running() {
            pool.stop_listeners.wake_topic(state.address());
        } else if !before.claimed() {
            pool.counters.count_cancelled_in_queue();
            // SAFETY: that call made the claim, and a dismissal stores nothing.
            unsafe {
                self.0.cell().withdraw(&pool);
                self.clone().0.finish(End::Dismissed(Dismissal::Cancelled));
            }
        }
        before
    }
}

impl Clone for Control {
    fn clone(&self) -> Self {
        self.0.state().add_owner();
        Self(Share(self.0.0))
    }
}
