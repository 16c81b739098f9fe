//! The state word of a task cell. It says how far the task has come, and so which thread may touch
//! the cell's work, result and waker. It also counts the references to the cell.
//!
//! A task only moves forwards, through these states:
//!
//! **Unclaimed** (`CLAIMED` is clear). The cell holds the work, and nobody may touch it. The
//! thread that holds the task's job and any number of cancellers race to set `CLAIMED`. Exactly one
//! wins, and it is called the claimant.
//!
//! **Running** (`CLAIMED`, without `CANCELLED` or `DISMISSED`). The claimant has moved the work out
//! and runs it. The cell is empty, and only the claimant may write a result into it. A cancel now
//! only sets `STOP_REQUESTED`, which the body may read.
//!
//! **Being dismissed** (`CLAIMED`, with `CANCELLED` or `DISMISSED`). The claimant has moved the
//! work out in order to drop it. The body never runs.
//!
//! **Ended** (`RESULT_KIND` is not zero). The claimant has stored the result and will not touch it
//! again, so the handle may take it. If the handle was dropped before this moment, the claimant
//! takes the result back instead.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use crate::sync::AtomicU32;

/// Somebody has won the right to move the work out of the cell, and has the duty to end the task.
/// It is never cleared.
const CLAIMED: u32 = 1;
/// The claimant is a canceller. It is set together with `CLAIMED`. The task's job stays in the
/// queue, and whoever pops it later loses the claim and does nothing with the cell.
const CANCELLED: u32 = 1 << 1;
/// A cancel came while the task was running. Nothing is interrupted: the body may read this flag
/// and return early.
const STOP_REQUESTED: u32 = 1 << 2;
/// The handle has stored a waker, and whoever ends the task must take it and wake it. While this is
/// set, the handle must not touch the waker; to replace it, the handle clears the flag first. The
/// flag cannot change once the task has ended, so the two never use the waker at the same time.
const WAKER_REGISTERED: u32 = 1 << 3;
/// The handle was dropped before it took a result. Setting this and ending the task change the same
/// word, so whichever comes second sees the first, and that side disposes of the result.
const HANDLE_DROPPED: u32 = 1 << 4;
/// The claimant holds the task's job, but will drop the work and not run it. It is set together
/// with `CLAIMED`, so that the task never looks as if it were running.
const DISMISSED: u32 = 1 << 5;
/// Zero until the task ends, and then one more than an index into `RESULT_KINDS`. The claimant sets
/// it once, and that write publishes the result.
const RESULT_KIND: u32 = 0b111 << RESULT_KIND_SHIFT;
const RESULT_KIND_SHIFT: u32 = 6;
/// The work is a future that was spawned as a tokio task. Only the deadlock check reads this. It is
/// set before the handle is given out.
const SPAWNED: u32 = 1 << 9;
/// The remaining bits count references to the cell: the job, the handle and each canceller.
const REFERENCE: u32 = 1 << 10;

/// Why a task was dismissed, which means ended without a result from its body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dismissal {
    Cancelled,
    Discarded,
    Abandoned,
}

/// What the holder of a job will do with the work that it claims.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Run,
    Dismiss,
}

/// Says what an ended task's cell holds: a value, a failure or nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ResultKind {
    Value,
    Failure,
    Dismissed(Dismissal),
}

const RESULT_KINDS: [ResultKind; 5] = [
    ResultKind::Value,
    ResultKind::Failure,
    ResultKind::Dismissed(Dismissal::Cancelled),
    ResultKind::Dismissed(Dismissal::Discarded),
    ResultKind::Dismissed(Dismissal::Abandoned),
];

/// The value that a [`State`] had at one moment.
#[derive(Clone, Copy)]
pub(crate) struct StateBits(u32);

impl StateBits {
    #[inline]
    pub(super) fn result_kind(self) -> Option<ResultKind> {
        let code = (self.0 & RESULT_KIND) >> RESULT_KIND_SHIFT;
        RESULT_KINDS.get(code.checked_sub(1)? as usize).copied()
    }

    #[inline]
    pub(crate) fn ended(self) -> bool {
        self.0 & RESULT_KIND != 0
    }

    #[inline]
    pub(crate) fn claimed(self) -> bool {
        self.0 & CLAIMED != 0
    }

    pub(crate) fn running(self) -> bool {
        self.0 & (CLAIMED | CANCELLED | DISMISSED | RESULT_KIND) == CLAIMED
    }

    pub(crate) fn spawned(self) -> bool {
        self.0 & SPAWNED != 0
    }

    pub(super) fn references(self) -> u32 {
        self.0 / REFERENCE
    }

    pub(crate) fn cancelled(self) -> bool {
        self.0 & CANCELLED != 0
    }

    #[inline]
    pub(crate) fn stop_requested(self) -> bool {
        self.0 & STOP_REQUESTED != 0
    }

    #[inline]
    pub(super) fn waker_registered(self) -> bool {
        self.0 & WAKER_REGISTERED != 0
    }

    #[inline]
    pub(crate) fn handle_dropped(self) -> bool {
        self.0 & HANDLE_DROPPED != 0
    }

    /// Whether the claimant still needs the cell after it has ended the task, to take the waker or
    /// to take back the result.
    #[inline]
    pub(super) fn needs_follow_up(self) -> bool {
        self.0 & (WAKER_REGISTERED | HANDLE_DROPPED) != 0
    }
}

pub(crate) struct State(AtomicU32);

impl State {
    /// Unclaimed, with two references: the job's and the handle's.
    #[inline]
    pub(crate) fn new() -> Self {
        Self(AtomicU32::new(2 * REFERENCE))
    }

    #[inline]
    pub(crate) fn load(&self) -> StateBits {
        StateBits(self.0.load(Acquire))
    }

    /// Identifies the task for as long as its cell lives.
    pub(crate) fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Returns the state before the change.
    #[inline]
    fn update(&self, change: impl FnMut(u32) -> Option<u32>) -> StateBits {
        let (Ok(before) | Err(before)) = self.0.fetch_update(AcqRel, Acquire, change);
        StateBits(before)
    }

    /// True if the caller is now the claimant. `Relaxed` is enough, because whatever handed the job
    /// to this thread has already made the work visible to it.
    #[inline]
    pub(super) fn claim(&self, purpose: Purpose) -> bool {
        let claim = match purpose {
            Purpose::Run => CLAIMED,
            Purpose::Dismiss => CLAIMED | DISMISSED,
        };
        self.0.fetch_or(claim, Relaxed) & CLAIMED == 0
    }

    /// Claims an unclaimed task, or asks a running one to stop. Returns the state before that.
    pub(super) fn cancel(&self) -> StateBits {
        self.update(|state| match state {
            _ if state & CLAIMED == 0 => Some(state | CLAIMED | CANCELLED),
            _ if StateBits(state).running() => Some(state | STOP_REQUESTED),
            _ => None,
        })
    }

    /// Ends the task, and returns the state before that. Unless that state needs a follow-up, the
    /// same write releases the caller's reference, which saves an atomic operation on most tasks.
    #[inline]
    pub(super) fn end(&self, kind: ResultKind) -> StateBits {
        let index = RESULT_KINDS.iter().take_while(|known| **known != kind);
        let code = index.count() as u32 + 1;
        self.update(|state| {
            let released = if StateBits(state).needs_follow_up() {
                0
            } else {
                REFERENCE
            };
            Some((state | code << RESULT_KIND_SHIFT) - released)
        })
    }

    /// Sets or clears `WAKER_REGISTERED`. Once the task has ended, it changes nothing and returns
    /// false.
    pub(super) fn set_waker_registered(&self, registered: bool) -> bool {
        let bit = if registered { WAKER_REGISTERED } else { 0 };
        let change = |state| (!StateBits(state).ended()).then_some(state & !WAKER_REGISTERED | bit);
        !self.update(change).ended()
    }

    /// Returns the state before the change.
    pub(super) fn mark_handle_dropped(&self) -> StateBits {
        StateBits(self.0.fetch_or(HANDLE_DROPPED, AcqRel))
    }

    pub(super) fn mark_spawned(&self) {
        self.0.fetch_or(SPAWNED, Relaxed);
    }

    pub(super) fn add_reference(&self) {
        let added = self
            .0
            .fetch_update(Relaxed, Relaxed, |state| state.checked_add(REFERENCE));
        assert!(added.is_ok(), "one task has four million cancellers");
    }

    /// True if it was the last reference. A sole reference needs no write, because only the holder
    /// of a reference can add another.
    #[inline]
    pub(super) fn release_reference(&self) -> bool {
        self.0.load(Acquire) / REFERENCE == 1
            || self.0.fetch_sub(REFERENCE, AcqRel) / REFERENCE == 1
    }
}

/// Lets loom check for a use after free. Each reference's last access to the cell is to this word,
/// so freeing the cell must happen after every access to the word.
#[cfg(all(test, loom))]
impl Drop for State {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.0.assert_exclusive();
        }
    }
}
