//! One allocation shared by a queued job and its handle.
//!
//! The job's side is a [`Waiting`], which becomes a [`Writer`] once it has claimed the work. The
//! handle's side is a [`Reader`], with any number of [`Control`]s. Each owns a share of the cell.
//! The stage holds the work until the claim and the result after the end; [`State`] names its
//! one legitimate user at every moment.

use std::mem::{self, ManuallyDrop};
use std::ptr::NonNull;
use std::task::Waker;

use super::state::{End, Purpose, Seen, State};
use crate::panic::contain;
use crate::pool::Pool;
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
            // SAFETY: the pointer came from a box, and no other owner remains.
            drop(unsafe { Box::from_raw(self.0.as_ptr()) });
        }
    }
}

#[inline]
pub(crate) fn pair<W, T, F>(work: W) -> (Waiting<W, T, F>, Reader<T, F>)
where
    W: Dismiss,
    T: Send + 'static,
    F: Send + 'static,
{
    let header = Header {
        state: State::new(),
        waker: UnsafeCell::new(None),
    };
    let stage = UnsafeCell::new(Stage {
        work: ManuallyDrop::new(work),
    });
    let cell = NonNull::from(Box::leak(Box::new(Cell { header, stage })));
    (
        Waiting(Share(cell)),
        Reader {
            share: Share(cell),
            spent: false,
        },
    )
}

/// The job's side before the claim. Dropping it unclaimed would leak the work, so jobs never do.
pub(crate) struct Waiting<W, T, F>(Share<Cell<W, T, F>>);

impl<W, T, F> Waiting<W, T, F> {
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

/// The handle's side. Call [`Reader::leave`] before dropping it, or an ending leaks.
pub(crate) struct Reader<T, F> {
    share: Share<dyn CellOf<T, F>>,
    /// The ending has been taken or renounced.
    spent: bool,
}

impl<T, F> Reader<T, F> {
    #[inline]
    pub(crate) fn see(&self) -> Seen {
        self.share.state().see()
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.spent
    }

    #[inline]
    pub(crate) fn try_take(&mut self) -> Option<Ending<T, F>> {
        self.take(self.see().end()?)
    }

    #[inline]
    fn take(&mut self, end: End) -> Option<Ending<T, F>> {
        // SAFETY: the task ended while the reader was present, and `spent` allows one take.
        (!mem::replace(&mut self.spent, true))
            .then(|| unsafe { self.share.cell().take_ending(end) })
    }

    /// Asks for a wake-up at the end. False if the task has ended already.
    pub(crate) fn register(&mut self, waker: &Waker) -> bool {
        let state = self.share.state();
        if self.see().waker_lent() && !state.set_waker_lent(false) {
            return false;
        }
        // SAFETY: the waker is not lent, and only this reader can lend it.
        unsafe {
            self.share.with_waker(|slot| match slot {
                Some(known) => known.clone_from(waker),
                None => *slot = Some(waker.clone()),
            });
        }
        state.set_waker_lent(true)
    }

    /// Gives up on the result. Returns it if it has come and was never taken.
    #[inline]
    pub(crate) fn leave(&mut self) -> Option<Ending<T, F>> {
        if self.spent {
            return None;
        }
        let ending = self
            .share
            .state()
            .mark_unread()
            .end()
            .and_then(|end| self.take(end));
        self.spent = true;
        ending
    }
}

impl<T: 'static, F: 'static> Reader<T, F> {
    pub(crate) fn control(&self) -> Control {
        self.share.state().add_owner();
        Control(Share(self.share.0))
    }
}

/// The right to cancel.
pub(crate) struct Control(Share<dyn AnyCell>);

impl Control {
    pub(crate) fn state(&self) -> &State {
        self.0.state()
    }

    /// Ends a task that nobody has claimed, or asks a running one to stop. Returns the state
    /// that it found.
    pub(crate) fn cancel(&self, pool: &Pool) -> Seen {
        let before = self.state().cancel();
        if !before.claimed() {
            pool.counters.count_cancelled_in_queue();
            // SAFETY: that call made the claim, and a dismissal stores nothing.
            unsafe {
                self.0.cell().withdraw(pool);
                self.clone().0.finish(End::Dismissed(Dismissal::Cancelled));
            }
        }
        before
    }
}

impl Clone for Control {
    fn clone(&self) -> Self {
        self.state().add_owner();
        Self(Share(self.0.0))
    }
}
