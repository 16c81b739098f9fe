//! The bound: a semaphore with one permit for each queue slot and one for each thread.
//!
//! A task holds a permit from its admission until its worker is done with it. So an idle worker
//! is room like any free slot, and a queue of zero needs no hand-off of its own.
//!
//! It is two counters that only grow, `taken` and `granted`, on separate cache lines. Submitters
//! write the first and workers the second, and submitters work from a copy of `granted` until that
//! runs out. The low bits of each carry the flags that its writers must not miss.
//!
//! # Orderings
//!
//! - Writes to `taken` release, and whoever compares it with `granted` acquires it first. Otherwise
//!   a new `taken` could meet an old `granted`, and a pool that was never full would refuse a task.
//!   That also makes a `Relaxed` read of `granted` new enough for a submitter.
//! - A grant releases and [`Permits::available`] acquires, so whoever finds every permit back also
//!   sees what its holders counted.
//! - The flags in `granted` are `Relaxed`. A flag and a grant change the same word, so the later of
//!   the two always sees the earlier, and what follows from a flag is done under a lock.
//! - Closing is `SeqCst`: see [`Permits::close`].

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use crossbeam_utils::CachePadded;

use crate::sync::AtomicU64;

const ONE: u64 = 1 << 3;
const FLAGS: u64 = ONE - 1;
/// More slots than memory could fill, with room above for centuries of tasks.
const MOST_SLOTS: u64 = 1 << 56;

/// In `taken`: no task is admitted any more.
const CLOSED: u64 = 1;
/// In `taken`: a newcomer starts a thread. Always set while there is none.
const BELOW_CORE: u64 = 1 << 1;
/// In `taken`: a newcomer that finds no permit cannot start a thread. Excludes `BELOW_CORE`.
const AT_MAX: u64 = 1 << 2;

/// In `granted`: a worker that ends a task may have to retire.
const SHRINKING: u64 = 1;
/// In `granted`: somebody may be waiting for room.
const AWAITED: u64 = 1 << 1;

/// Where the number of threads stands between its limits.
#[derive(Clone, Copy)]
pub(super) enum Staffing {
    BelowCore,
    Between,
    AtMax,
}

impl Staffing {
    fn apply(self, taken: u64) -> u64 {
        taken & !(BELOW_CORE | AT_MAX)
            | match self {
                Self::BelowCore => BELOW_CORE,
                Self::Between => 0,
                Self::AtMax => AT_MAX,
            }
    }
}

pub(super) enum Denied {
    Closed,
    NeedsThread,
    Full,
}

/// What a permit's return asks of whoever returned it.
#[derive(Clone, Copy)]
pub(super) struct Granted(u64);

impl Granted {
    #[inline]
    pub(super) fn shrinking(self) -> bool {
        self.0 & SHRINKING != 0
    }

    #[inline]
    pub(super) fn awaited(self) -> bool {
        self.0 & AWAITED != 0
    }
}

struct Intake {
    taken: AtomicU64,
    /// A past value of `granted`, and so never too high.
    known_granted: AtomicU64,
}

pub(super) struct Permits {
    slots: u64,
    intake: CachePadded<Intake>,
    granted: CachePadded<AtomicU64>,
}

impl Permits {
    pub(super) fn new(slots: u64) -> Self {
        let slots = slots.min(MOST_SLOTS);
        let intake = Intake {
            taken: AtomicU64::new(0),
            known_granted: AtomicU64::new(0),
        };
        Self {
            slots,
            intake: intake.into(),
            granted: AtomicU64::new(slots * ONE).into(),
        }
    }

    #[inline]
    pub(super) fn take(&self) -> Result<(), Denied> {
        self.take_unless(CLOSED | BELOW_CORE)
    }

    /// For a task whose core thread the system would not start.
    pub(super) fn take_even_below_core(&self) -> Result<(), Denied> {
        self.take_unless(CLOSED)
    }

    #[inline]
    fn take_unless(&self, obstacles: u64) -> Result<(), Denied> {
        let Intake {
            taken: counter,
            known_granted,
        } = &*self.intake;
        let mut taken = counter.load(SeqCst);
        loop {
            if taken & obstacles != 0 {
                return Err(if taken & CLOSED != 0 {
                    Denied::Closed
                } else {
                    Denied::NeedsThread
                });
            }
            if taken & !FLAGS >= known_granted.load(Relaxed) {
                let granted = self.granted.load(Relaxed) & !FLAGS;
                if taken & !FLAGS >= granted {
                    return Err(if taken & AT_MAX != 0 {
                        Denied::Full
                    } else {
                        Denied::NeedsThread
                    });
                }
                known_granted.store(granted, Relaxed);
            }
            match counter.compare_exchange(taken, taken + ONE, SeqCst, SeqCst) {
                Ok(_) => return Ok(()),
                Err(newer) => taken = newer,
            }
        }
    }

    /// Removes an idle worker's permit, unless every worker has a task to serve. The staffing
    /// changes in the same write, so no task can be admitted for a thread that has gone.
    pub(super) fn take_for_retirement(&self, after: Staffing) -> bool {
        let retire = |taken| (self.available(taken) > self.slots).then(|| after.apply(taken + ONE));
        self.intake
            .taken
            .fetch_update(Release, Relaxed, retire)
            .is_ok()
    }

    #[inline]
    pub(super) fn grant(&self) -> Granted {
        Granted(self.granted.fetch_add(ONE, SeqCst))
    }

    #[inline]
    fn available(&self, taken: u64) -> u64 {
        (self.granted.load(Acquire) / ONE).saturating_sub(taken / ONE)
    }

    /// The tasks that hold a permit in a pool of this many threads.
    #[inline]
    pub(super) fn held(&self, threads: usize) -> usize {
        let available = self.available(self.intake.taken.load(SeqCst));
        (self.slots + threads as u64).saturating_sub(available) as usize
    }

    pub(super) fn ever_taken(&self) -> u64 {
        self.intake.taken.load(Relaxed) / ONE
    }

    /// A task that runs on its caller holds no permit. It counts itself and then reads this flag,
    /// while termination sets the flag and then reads the count. With all four accesses `SeqCst`,
    /// one of them sees the other.
    pub(super) fn close(&self) {
        self.intake.taken.fetch_or(CLOSED, SeqCst);
    }

    pub(super) fn is_closed(&self) -> bool {
        self.intake.taken.load(SeqCst) & CLOSED != 0
    }

    pub(super) fn set_staffing(&self, staffing: Staffing) {
        let _ = self
            .intake
            .taken
            .fetch_update(Release, Relaxed, |taken| Some(staffing.apply(taken)));
    }

    /// Only a hint: a worker that misses the flag here gets it from its grant.
    #[inline]
    pub(super) fn is_shrinking(&self) -> bool {
        Granted(self.granted.load(Relaxed)).shrinking()
    }

    pub(super) fn set_shrinking(&self, shrinking: bool) {
        self.set_granted_flag(SHRINKING, shrinking);
    }

    pub(super) fn set_awaited(&self, awaited: bool) {
        self.set_granted_flag(AWAITED, awaited);
    }

    fn set_granted_flag(&self, flag: u64, set: bool) {
        if set {
            self.granted.fetch_or(flag, Relaxed);
        } else {
            self.granted.fetch_and(!flag, Relaxed);
        }
    }
}
