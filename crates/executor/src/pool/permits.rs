//! The bound: a semaphore with one permit for each queue slot and one for each thread.
//!
//! A task holds a permit from its admission until it ends. So an idle worker counts as room, just
//! as a free slot does, and a queue of capacity zero needs no special case: the job passes through
//! the queue to the idle worker whose permit it took.
//!
//! The semaphore is two counters that only grow, and the free permits are `granted - taken`.
//! Submitters write `taken` and workers write `granted`, on separate cache lines, so that they do
//! not slow each other. Submitters even avoid reading `granted`: they use an old copy until that
//! shows no free permit.
//!
//! The low bits of each counter are flags. A thread gets them from the same atomic operation that
//! takes or returns its permit, so it cannot miss one. A submitter thus learns of a shutdown or of
//! the need for a new thread, and a worker learns of a waiter for room or of a shrinking pool.
//!
//! # Orderings
//!
//! - Writes to `taken` release, and whoever compares it with `granted` acquires it first. Otherwise
//!   a new `taken` could be compared with an old `granted`, and a pool that was never full would
//!   refuse a task. That also makes a `Relaxed` read of `granted` new enough for a submitter.
//! - A grant releases and [`Permits::available`] acquires. So whoever finds that every permit is
//!   back also sees the counters that their tasks updated.
//! - The flags in `granted` are `Relaxed`. Setting a flag and granting a permit change the same
//!   word, so the later of the two always sees the earlier. Whatever a flag then calls for is done
//!   under a lock.
//! - Closing is `SeqCst`: see [`Permits::close`].

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use crossbeam_utils::CachePadded;

use crate::sync::AtomicU64;
use crate::sync::contention::back_off;

/// One permit, in either counter. The bits below it are flags.
const PERMIT: u64 = 1 << 3;
const FLAGS: u64 = PERMIT - 1;
/// The capacity of an unbounded queue. It is more than memory could fill, and leaves the counters
/// enough range for centuries of tasks.
const MAX_SLOTS: u64 = 1 << 56;

/// In `taken`: no task is admitted any more.
const CLOSED: u64 = 1;
/// In `taken`: a new task starts a thread, even if a permit is free. Always set while the pool has
/// no thread.
const BELOW_CORE: u64 = 1 << 1;
/// In `taken`: a new task that finds no permit cannot start a thread. Never set with `BELOW_CORE`.
const AT_MAX: u64 = 1 << 2;

/// In `granted`: a worker that ends a task may have to retire.
const SHRINKING: u64 = 1;
/// In `granted`: somebody may be waiting for room.
const AWAITED: u64 = 1 << 1;

/// Where the number of threads stands between its limits.
#[derive(Clone, Copy)]
pub(super) enum PoolSize {
    BelowCore,
    BelowMax,
    AtMax,
}

impl PoolSize {
    /// Returns `taken` with its flags set to this size.
    fn apply(self, taken: u64) -> u64 {
        taken & !(BELOW_CORE | AT_MAX)
            | match self {
                Self::BelowCore => BELOW_CORE,
                Self::BelowMax => 0,
                Self::AtMax => AT_MAX,
            }
    }
}

pub(super) enum Denied {
    Closed,
    NeedsThread,
    Full,
}

/// The flags that a grant found. They tell the thread that made it whom it must wake.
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

struct SubmitterSide {
    taken: AtomicU64,
    /// A past value of `granted`, and so never too high.
    known_granted: AtomicU64,
}

pub(super) struct Permits {
    slots: u64,
    submitters: CachePadded<SubmitterSide>,
    granted: CachePadded<AtomicU64>,
}

impl Permits {
    pub(super) fn new(slots: u64) -> Self {
        let slots = slots.min(MAX_SLOTS);
        let submitters = SubmitterSide {
            taken: AtomicU64::new(0),
            known_granted: AtomicU64::new(0),
        };
        Self {
            slots,
            submitters: submitters.into(),
            granted: AtomicU64::new(slots * PERMIT).into(),
        }
    }

    #[inline]
    pub(super) fn take(&self) -> Result<(), Denied> {
        self.take_unless(CLOSED | BELOW_CORE)
    }

    /// For a task that should have had a new core thread, when the system could not start one.
    pub(super) fn take_even_below_core(&self) -> Result<(), Denied> {
        self.take_unless(CLOSED)
    }

    #[inline]
    fn take_unless(&self, blocking_flags: u64) -> Result<(), Denied> {
        let SubmitterSide {
            taken: counter,
            known_granted,
        } = &*self.submitters;
        loop {
            let taken = counter.load(SeqCst);
            if taken & blocking_flags != 0 {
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
            match counter.compare_exchange(taken, taken + PERMIT, SeqCst, Relaxed) {
                Ok(_) => return Ok(()),
                Err(_) => back_off(),
            }
        }
    }

    /// Takes an idle worker's permit for good, so that the worker can retire. False if the pool has
    /// at least as many tasks as workers, and so needs this one. The size flags change in the same
    /// write, so no task can be admitted for a thread that has gone.
    pub(super) fn take_for_retirement(&self, after: PoolSize) -> bool {
        let retire =
            |taken| (self.available(taken) > self.slots).then(|| after.apply(taken + PERMIT));
        self.submitters
            .taken
            .fetch_update(Release, Relaxed, retire)
            .is_ok()
    }

    /// Adds a permit: either one that a task returns, or that of a new idle worker.
    #[inline]
    pub(super) fn grant(&self) -> Granted {
        Granted(self.granted.fetch_add(PERMIT, SeqCst))
    }

    #[inline]
    fn available(&self, taken: u64) -> u64 {
        (self.granted.load(Acquire) / PERMIT).saturating_sub(taken / PERMIT)
    }

    /// How many permits tasks and rooms hold, in a pool of this many threads.
    #[inline]
    pub(super) fn held(&self, threads: usize) -> usize {
        let available = self.available(self.submitters.taken.load(SeqCst));
        (self.slots + threads as u64).saturating_sub(available) as usize
    }

    pub(super) fn ever_taken(&self) -> u64 {
        self.submitters.taken.load(Relaxed) / PERMIT
    }

    /// Denies all further permits.
    ///
    /// A task that runs on its caller needs no permit, so it must check for itself. It counts
    /// itself and then reads this flag, while termination sets the flag and then reads that count.
    /// All four accesses are `SeqCst`, so either the task is refused or termination waits for it.
    pub(super) fn close(&self) {
        self.submitters.taken.fetch_or(CLOSED, SeqCst);
    }

    pub(super) fn is_closed(&self) -> bool {
        self.submitters.taken.load(SeqCst) & CLOSED != 0
    }

    pub(super) fn set_size(&self, size: PoolSize) {
        let _ = self
            .submitters
            .taken
            .fetch_update(Release, Relaxed, |taken| Some(size.apply(taken)));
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
