//! The task cell: one reference-counted allocation that a task's job shares with its handle.
//!
//! The job holds an [`Unclaimed`], and exchanges it for the work and a [`Writer`]. The handle holds
//! a [`Reader`], from which any number of [`CancelHandle`]s can be made. The work and the result
//! use the same memory, one after the other. [`super::state`] says which thread may touch it when.
//!
//! Throughout, `W` is the work, `T` the value of a success and `F` the description of a failure.

use std::alloc::Layout;
use std::mem::{self, ManuallyDrop};
use std::ptr::NonNull;
use std::task::Waker;

use super::free_list;
use super::state::{Dismissal, Purpose, ResultKind, State, StateBits};
use crate::sync::UnsafeCell;
use crate::sync::panic::contain;

/// Work that can be cancelled before it runs. A canceller does not know the type of the work, so
/// the cell calls this on its behalf. That frees what the work holds at once, and not only when its
/// job reaches the head of the queue.
pub(crate) trait Cancel: Send + 'static {
    /// `tag` is the one that the cell was made with. The handle resolves after this has returned.
    fn cancel(self, tag: u32);
}

pub(crate) enum TaskResult<T, F> {
    Value(T),
    Failure(F),
    Dismissed(Dismissal),
}

/// Makes a cell, and returns the job's side and the handle's side. The cell only stores `tag`.
#[inline]
pub(crate) fn new<W, T, F>(tag: u32, work: W) -> (Unclaimed<W, T, F>, Reader<T, F>)
where
    W: Cancel,
    T: Send + 'static,
    F: Send + 'static,
{
    let header = Header {
        state: State::new(),
        tag,
        waker: UnsafeCell::new(None),
    };
    let contents = UnsafeCell::new(Contents {
        work: ManuallyDrop::new(work),
    });
    let cell = free_list::allocate(Cell { header, contents });
    (Unclaimed(CellRef(cell)), Reader(Some(CellRef(cell))))
}

/// `repr(C)`, so that a pointer to any cell is a pointer to its header.
#[repr(C)]
struct Cell<W, T, F> {
    header: Header,
    contents: UnsafeCell<Contents<W, T, F>>,
}

struct Header {
    state: State,
    tag: u32,
    waker: UnsafeCell<Option<Waker>>,
}

/// The state word says which field is in use. An enum would store that again, and a small task
/// would no longer fit in 32 bytes.
union Contents<W, T, F> {
    work: ManuallyDrop<W>,
    value: ManuallyDrop<T>,
    failure: ManuallyDrop<F>,
}

/// A cell with all its types erased.
trait AnyCell {
    /// # Safety
    /// The caller is the claimant, and has not taken the work.
    unsafe fn cancel_work(&self, tag: u32);
}

/// A cell with the type of its work erased.
trait ResultCell<T, F>: AnyCell {
    /// # Safety
    /// The caller is the claimant, has taken the work and has not ended the task.
    unsafe fn put_result(&self, result: TaskResult<T, F>) -> ResultKind;

    /// # Safety
    /// The task ended with `kind`, and this is the only call.
    unsafe fn take_result(&self, kind: ResultKind) -> TaskResult<T, F>;
}

impl<W, T, F> Cell<W, T, F> {
    /// # Safety
    /// The caller is the claimant, and this is the only call.
    #[inline]
    unsafe fn take_work(&self) -> W {
        // SAFETY: the cell holds the work until its one claimant takes it.
        self.contents
            .with_mut(|contents| unsafe { ManuallyDrop::take(&mut (*contents).work) })
    }
}

impl<W: Cancel, T, F> AnyCell for Cell<W, T, F> {
    unsafe fn cancel_work(&self, tag: u32) {
        // SAFETY: passed on from the caller.
        unsafe { self.take_work() }.cancel(tag);
    }
}

impl<W: Cancel, T, F> ResultCell<T, F> for Cell<W, T, F> {
    #[inline]
    unsafe fn put_result(&self, result: TaskResult<T, F>) -> ResultKind {
        // SAFETY: between the claim and the end, the cell is empty and only the claimant uses it.
        let put = |new| self.contents.with_mut(|old| unsafe { old.write(new) });
        match result {
            TaskResult::Value(value) => {
                let value = ManuallyDrop::new(value);
                put(Contents { value });
                ResultKind::Value
            }
            TaskResult::Failure(failure) => {
                let failure = ManuallyDrop::new(failure);
                put(Contents { failure });
                ResultKind::Failure
            }
            TaskResult::Dismissed(why) => ResultKind::Dismissed(why),
        }
    }

    #[inline]
    unsafe fn take_result(&self, kind: ResultKind) -> TaskResult<T, F> {
        // SAFETY: the claimant stored the field that `kind` names before it published `kind`.
        self.contents.with_mut(|contents| unsafe {
            match kind {
                ResultKind::Value => TaskResult::Value(ManuallyDrop::take(&mut (*contents).value)),
                ResultKind::Failure => {
                    TaskResult::Failure(ManuallyDrop::take(&mut (*contents).failure))
                }
                ResultKind::Dismissed(why) => TaskResult::Dismissed(why),
            }
        })
    }
}

/// One counted reference to a cell. The last one frees the cell, but does not drop its contents:
/// the work and the result have been moved out by then.
struct CellRef<C: ?Sized>(NonNull<C>);

// SAFETY: `new` accepts only `Send` contents, and the state word hands each part to one thread at a
// time, with acquire and release ordering.
unsafe impl<C: ?Sized> Send for CellRef<C> {}
// SAFETY: as above; no reference to the contents is ever given out.
unsafe impl<C: ?Sized> Sync for CellRef<C> {}

impl<C: ?Sized> CellRef<C> {
    /// Borrows the state word alone. Once this reference is released, another thread may free the
    /// cell at any moment. A borrow of an atomic may outlast that, as it does in `Arc`, but a
    /// borrow of the whole header may not.
    #[inline]
    fn state(&self) -> &State {
        // SAFETY: this reference keeps the cell alive, and its header comes first.
        unsafe { &(*self.0.cast::<Header>().as_ptr()).state }
    }

    /// # Safety
    /// `WAKER_REGISTERED` gives the waker to the caller.
    unsafe fn with_waker<R>(&self, access: impl FnOnce(&mut Option<Waker>) -> R) -> R {
        // SAFETY: this reference keeps the cell alive, and the caller has the waker to itself.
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
        // SAFETY: this reference keeps the cell alive.
        unsafe { self.0.as_ref() }
    }

    /// Ends the task and wakes the reader. If the reader has been closed, this returns the
    /// reference, so that the caller can take the result back.
    ///
    /// # Safety
    /// The caller is the claimant, has stored what `kind` names, and calls this once.
    #[inline(always)]
    unsafe fn end(self, kind: ResultKind) -> Option<Self> {
        let before = self.state().end(kind);
        if !before.needs_follow_up() {
            // `State::end` has released this reference.
            mem::forget(self);
            return None;
        }
        // SAFETY: the waker was registered when the task ended, and that can no longer change.
        let waker = before
            .waker_registered()
            .then(|| unsafe { self.with_waker(Option::take) });
        let unread = before.handle_dropped().then_some(self);
        if let Some(waker) = waker.flatten() {
            contain(|| waker.wake());
        }
        unread
    }
}

impl<C: ?Sized> Drop for CellRef<C> {
    #[inline]
    fn drop(&mut self) {
        if self.state().release_reference() {
            let layout = Layout::for_value(self.cell());
            // SAFETY: no other reference remains, and the header is all that is left to drop.
            unsafe {
                self.0.cast::<Header>().drop_in_place();
                free_list::free(self.0.cast(), layout);
            }
        }
    }
}

/// The job's side before the claim. Dropping it would leak the work, so a job always claims it.
pub(crate) struct Unclaimed<W, T, F>(CellRef<Cell<W, T, F>>);

impl<W: Cancel, T: 'static, F: 'static> Unclaimed<W, T, F> {
    pub(crate) fn mark_spawned(&self) {
        self.0.state().mark_spawned();
    }

    /// `None` if a canceller claimed the task first.
    #[inline]
    pub(crate) fn claim(self, purpose: Purpose) -> Option<(W, Writer<T, F>)> {
        if !self.0.state().claim(purpose) {
            return None;
        }
        // SAFETY: only the claimant gets here.
        let work = unsafe { self.0.cell().take_work() };
        // The writer takes over this reference.
        let cell = ManuallyDrop::new(self).0.0;
        Some((work, Writer(CellRef(cell))))
    }
}

/// The job's side after the claim: the right to end the task.
pub(crate) struct Writer<T, F>(CellRef<dyn ResultCell<T, F>>);

impl<T, F> Writer<T, F> {
    #[inline]
    pub(crate) fn state(&self) -> &State {
        self.0.state()
    }

    /// Ends the task. Gives the result back if the reader has been closed.
    #[inline(always)]
    pub(crate) fn write(self, result: TaskResult<T, F>) -> Option<TaskResult<T, F>> {
        // SAFETY: a writer is the claimant, exists only once the work is taken, and is consumed
        // here.
        let kind = unsafe { self.0.cell().put_result(result) };
        // SAFETY: as above, and the result is stored.
        let unread = unsafe { self.0.end(kind) }?;
        // SAFETY: the reader was closed before the end, so it takes nothing.
        Some(unsafe { unread.cell().take_result(kind) })
    }
}

/// The handle's side. It lets go of the cell when it takes the result. Call [`Reader::close`]
/// before dropping it, or an untaken result leaks. It is two words, so that it is passed in
/// registers.
pub(crate) struct Reader<T, F>(Option<CellRef<dyn ResultCell<T, F>>>);

impl<T, F> Reader<T, F> {
    /// `None` once the result has been taken.
    #[inline]
    pub(crate) fn state(&self) -> Option<StateBits> {
        Some(self.0.as_ref()?.state().load())
    }

    #[inline]
    pub(crate) fn try_take(&mut self) -> Option<TaskResult<T, F>> {
        let kind = self.state()?.result_kind()?;
        // SAFETY: the task ended while the reader was open, so the result is the reader's. Taking
        // the reference out prevents a second call.
        Some(unsafe { self.0.take()?.cell().take_result(kind) })
    }

    /// Asks for a wake-up when the task ends. False if it has ended already.
    pub(crate) fn register(&mut self, waker: &Waker) -> bool {
        let Some(cell) = &self.0 else { return false };
        let state = cell.state();
        if state.load().waker_registered() && !state.set_waker_registered(false) {
            return false;
        }
        // SAFETY: no waker is registered now, and only this reader can register one.
        unsafe {
            cell.with_waker(|slot| match slot {
                Some(known) => known.clone_from(waker),
                None => *slot = Some(waker.clone()),
            });
        }
        state.set_waker_registered(true)
    }

    /// Tells the writer that nobody will read the result. Returns the result if it is there
    /// already.
    #[inline]
    pub(crate) fn close(&mut self) -> Option<TaskResult<T, F>> {
        let cell = self.0.take()?;
        let kind = cell.state().mark_handle_dropped().result_kind()?;
        // SAFETY: as in `try_take`.
        Some(unsafe { cell.cell().take_result(kind) })
    }

    /// `None` once the result has been taken.
    pub(crate) fn cancel_handle(&self) -> Option<CancelHandle> {
        let cell = self.0.as_ref()?;
        cell.state().add_reference();
        Some(CancelHandle(CellRef(cell.0)))
    }
}

/// A reference through which a task can be cancelled and its state read, but not its result.
pub(crate) struct CancelHandle(CellRef<dyn AnyCell>);

impl CancelHandle {
    pub(crate) fn tag(&self) -> u32 {
        // SAFETY: this reference keeps the cell alive, and the field never changes.
        unsafe { (*self.0.0.cast::<Header>().as_ptr()).tag }
    }

    pub(crate) fn state(&self) -> &State {
        self.0.state()
    }

    /// Whether another `CancelHandle` exists. The answer holds only while the task has not ended
    /// and its reader is open.
    pub(crate) fn has_other_cancellers(&self) -> bool {
        // Three references are the job's, the reader's and this one.
        self.state().load().references() > 3
    }

    /// Ends an unclaimed task, or asks a running one to stop. Returns the state before that.
    pub(crate) fn cancel(&self) -> StateBits {
        let before = self.state().cancel();
        if !before.claimed() {
            // SAFETY: that call made this thread the claimant, and a dismissal stores nothing.
            unsafe {
                self.0.cell().cancel_work(self.tag());
                let kind = ResultKind::Dismissed(Dismissal::Cancelled);
                self.clone().0.end(kind);
            }
        }
        before
    }
}

impl Clone for CancelHandle {
    fn clone(&self) -> Self {
        self.state().add_reference();
        Self(CellRef(self.0.0))
    }
}
