//! The word that says who may touch each part of a task cell.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

use crate::sync::AtomicU32;
use crate::task_error::Dismissal;

/// Somebody has taken the work out: a worker, a canceller or whoever dismisses it. Set once.
const CLAIMED: u32 = 1;
/// The claimant was a canceller, so the body never runs. Implies `CLAIMED`.
const WITHDRAWN: u32 = 1 << 1;
/// A cancel came after the claim. Excludes `WITHDRAWN`.
const STOP_REQUESTED: u32 = 1 << 2;
/// The waker belongs to whoever ends the task. While this is clear, it belongs to the reader.
const WAKER_LENT: u32 = 1 << 3;
/// The handle was dropped, so an ending that comes later belongs to whoever brings it.
const UNREAD: u32 = 1 << 4;
/// The job is being ended without running. Implies `CLAIMED`.
const DISMISSED: u32 = 1 << 5;
/// Zero, or one more than an index into `ENDS`. Set once, by the claimant.
const END: u32 = 0b111 << END_SHIFT;
const END_SHIFT: u32 = 6;
/// The work is a future that was spawned as a tokio task. Set before the handle is given out.
const SPAWNED: u32 = 1 << 9;
/// The remaining bits count owners of the allocation.
const OWNER: u32 = 1 << 10;

#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Run,
    Dismiss,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Value,
    Failure,
    Dismissed(Dismissal),
}

const ENDS: [End; 5] = [
    End::Value,
    End::Failure,
    End::Dismissed(Dismissal::Cancelled),
    End::Dismissed(Dismissal::Discarded),
    End::Dismissed(Dismissal::Abandoned),
];

/// One reading of a [`State`].
#[derive(Clone, Copy)]
pub(crate) struct Seen(u32);

impl Seen {
    #[inline]
    pub(crate) fn end(self) -> Option<End> {
        ENDS.get(((self.0 & END) >> END_SHIFT).checked_sub(1)? as usize)
            .copied()
    }

    #[inline]
    pub(crate) fn claimed(self) -> bool {
        self.0 & CLAIMED != 0
    }

    pub(crate) fn running(self) -> bool {
        self.0 & (CLAIMED | WITHDRAWN | DISMISSED | END) == CLAIMED
    }

    pub(crate) fn spawned(self) -> bool {
        self.0 & SPAWNED != 0
    }

    pub(super) fn owners(self) -> u32 {
        self.0 / OWNER
    }

    pub(crate) fn withdrawn(self) -> bool {
        self.0 & WITHDRAWN != 0
    }

    #[inline]
    pub(crate) fn stop_requested(self) -> bool {
        self.0 & STOP_REQUESTED != 0
    }

    #[inline]
    pub(super) fn waker_lent(self) -> bool {
        self.0 & WAKER_LENT != 0
    }

    #[inline]
    pub(crate) fn unread(self) -> bool {
        self.0 & UNREAD != 0
    }

    /// Whether whoever ends the task has more to do in the cell afterwards.
    #[inline]
    pub(super) fn needs_follow_up(self) -> bool {
        self.0 & (WAKER_LENT | UNREAD) != 0
    }
}

pub(crate) struct State(AtomicU32);

impl State {
    /// Queued, and owned by the job and the handle.
    #[inline]
    pub(crate) fn new() -> Self {
        Self(AtomicU32::new(2 * OWNER))
    }

    #[inline]
    pub(crate) fn see(&self) -> Seen {
        Seen(self.0.load(Acquire))
    }

    /// Identifies the task while it runs.
    pub(crate) fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// Returns the state before the change.
    #[inline]
    fn update(&self, change: impl FnMut(u32) -> Option<u32>) -> Seen {
        let (Ok(before) | Err(before)) = self.0.fetch_update(AcqRel, Acquire, change);
        Seen(before)
    }

    /// True for the one caller that may take the work out. It need not acquire the work, which
    /// reached this thread together with the job.
    #[inline]
    pub(super) fn claim(&self, purpose: Purpose) -> bool {
        let claim = match purpose {
            Purpose::Run => CLAIMED,
            Purpose::Dismiss => CLAIMED | DISMISSED,
        };
        self.0.fetch_or(claim, Relaxed) & CLAIMED == 0
    }

    /// Claims the work if nobody has, and otherwise asks the body to stop.
    pub(super) fn cancel(&self) -> Seen {
        self.update(|state| match state {
            _ if state & CLAIMED == 0 => Some(state | CLAIMED | WITHDRAWN),
            _ if Seen(state).running() => Some(state | STOP_REQUESTED),
            _ => None,
        })
    }

    /// Publishes the end. With no follow-up, the same write gives up the caller's share.
    #[inline]
    pub(super) fn finish(&self, end: End) -> Seen {
        let code = ENDS.iter().take_while(|known| **known != end).count() as u32 + 1;
        self.update(|state| {
            let share = if Seen(state).needs_follow_up() {
                0
            } else {
                OWNER
            };
            Some((state | code << END_SHIFT) - share)
        })
    }

    /// Lends or recalls the waker. False, changing nothing, once the task has ended.
    pub(super) fn set_waker_lent(&self, lent: bool) -> bool {
        let bit = if lent { WAKER_LENT } else { 0 };
        self.update(|state| (state & END == 0).then_some(state & !WAKER_LENT | bit))
            .end()
            .is_none()
    }

    pub(super) fn mark_unread(&self) -> Seen {
        Seen(self.0.fetch_or(UNREAD, AcqRel))
    }

    pub(super) fn mark_spawned(&self) {
        self.0.fetch_or(SPAWNED, Relaxed);
    }

    pub(super) fn add_owner(&self) {
        let added = self
            .0
            .fetch_update(Relaxed, Relaxed, |state| state.checked_add(OWNER));
        assert!(added.is_ok(), "one task has four million cancellers");
    }

    /// True for the last owner. A sole owner needs no write, as nobody else can add one.
    #[inline]
    pub(super) fn remove_owner(&self) -> bool {
        self.0.load(Acquire) / OWNER == 1 || self.0.fetch_sub(OWNER, AcqRel) / OWNER == 1
    }
}

/// Makes freeing a cell a write that loom sees. Each owner's last access to the cell is to this
/// word, so the free must come after every access to it.
#[cfg(all(test, loom))]
impl Drop for State {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.0.assert_exclusive();
        }
    }
}
