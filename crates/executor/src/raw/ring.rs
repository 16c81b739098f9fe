//! A first-in, first-out ring of fixed size, for any number of pushing and popping threads.
//!
//! Items are numbered as they are pushed, and item `n` lives in slot `n` modulo the size. A pusher
//! takes its number from `tail`, and a popper from `head`. Each slot has a *stamp*, which says whose
//! turn it is: `n` while the slot is free for item `n`, and `n + 1` once that item is in it.
//!
//! So pushers and poppers meet only in the slots, and there they only load and store. That is what
//! makes the ring fast between distant cores: an atomic read-modify-write would have to wait for the
//! other core's cache line, item after item.

use std::mem::MaybeUninit;
use std::sync::OnceLock;
// For reads of the head or the tail where an old value does no harm. `Relaxed` would be right too, but
// is no faster, and would give loom many times as many runs to explore.
use std::sync::atomic::Ordering::SeqCst as Latest;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use crossbeam_utils::CachePadded;

use crate::sync::contention::back_off;
use crate::sync::{AtomicU64, UnsafeCell};

/// In `tail`, above any number that an item could reach: [`Ring::push`] fails.
const CLOSED: u64 = 1 << 63;

struct Slot<T> {
    stamp: AtomicU64,
    item: UnsafeCell<MaybeUninit<T>>,
}

pub(crate) struct Ring<T> {
    head: CachePadded<AtomicU64>,
    tail: CachePadded<AtomicU64>,
    /// A power of two.
    size: usize,
    /// Allocated by the first push.
    slots: OnceLock<Box<[Slot<T>]>>,
}

// SAFETY: a slot's stamp hands its item to one thread at a time, and no reference to an item is
// ever given out.
unsafe impl<T: Send> Sync for Ring<T> {}

impl<T> Ring<T> {
    /// A ring with room for at least this many items.
    pub(crate) fn new(items: usize) -> Self {
        let ring = Self {
            head: AtomicU64::new(0).into(),
            tail: AtomicU64::new(0).into(),
            // With one slot, "holds item n" and "is free for item n + 1" would be the same stamp.
            size: items.max(2).next_power_of_two(),
            slots: OnceLock::new(),
        };
        // loom cannot see that a `OnceLock` publishes what it holds.
        #[cfg(all(test, loom))]
        ring.slots();
        ring
    }

    #[inline]
    fn slots(&self) -> &[Slot<T>] {
        let free = |number| Slot {
            stamp: AtomicU64::new(number),
            item: UnsafeCell::new(MaybeUninit::uninit()),
        };
        self.slots
            .get_or_init(|| (0..self.size as u64).map(free).collect())
    }

    /// Gives the item back if the ring is closed, or if its next slot is not free.
    #[inline]
    pub(crate) fn push(&self, item: T) -> Result<(), T> {
        self.push_unless(CLOSED, item)
    }

    pub(crate) fn push_even_if_closed(&self, item: T) -> Result<(), T> {
        self.push_unless(0, item)
    }

    #[inline]
    fn push_unless(&self, blocking_flag: u64, item: T) -> Result<(), T> {
        let slots = self.slots();
        loop {
            let tail = self.tail.load(Latest);
            let number = tail & !CLOSED;
            let slot = &slots[number as usize & (slots.len() - 1)];
            if tail & blocking_flag != 0 || slot.stamp.load(Acquire) < number {
                return Err(item);
            }
            // If the stamp is past `number`, then so is the tail, and this fails.
            if advance(&self.tail, tail) {
                // SAFETY: the stamp showed that the slot's last item had been taken, and `advance`
                // gave this number to this thread alone.
                slot.item.with_mut(|place| unsafe { (*place).write(item) });
                slot.stamp.store(number + 1, Release);
                return Ok(());
            }
        }
    }

    /// Takes the oldest item. `None` if there is none, or if its pusher has not stored it yet.
    #[inline]
    pub(crate) fn pop(&self) -> Option<T> {
        let slots = self.slots.get()?;
        loop {
            let head = self.head.load(Latest);
            let slot = &slots[head as usize & (slots.len() - 1)];
            if slot.stamp.load(Acquire) <= head {
                return None;
            }
            // If the stamp is past `head + 1`, then so is the head, and this fails.
            if advance(&self.head, head) {
                // SAFETY: the stamp showed that the item had been stored, and `advance` gave it to
                // this thread alone.
                let item = slot
                    .item
                    .with_mut(|place| unsafe { (*place).assume_init_read() });
                slot.stamp.store(head + slots.len() as u64, Release);
                return Some(item);
            }
        }
    }

    /// How many items there are, counting those that are still being stored.
    pub(crate) fn len(&self) -> usize {
        loop {
            let (tail, head) = (self.tail.load(Latest), self.head.load(Latest));
            if self.tail.load(Latest) == tail {
                return (tail & !CLOSED).saturating_sub(head) as usize;
            }
        }
    }

    #[inline]
    pub(crate) fn is_open_and_empty(&self) -> bool {
        self.head.load(Latest) == self.tail.load(SeqCst)
    }

    pub(crate) fn close(&self) {
        self.tail.fetch_or(CLOSED, SeqCst);
    }

    pub(crate) fn reopen(&self) {
        self.tail.fetch_and(!CLOSED, Relaxed);
    }
}

/// Moves the head or the tail on by one. False if it is no longer at `from`.
#[inline]
fn advance(end: &AtomicU64, from: u64) -> bool {
    let moved = end.compare_exchange(from, from + 1, SeqCst, Relaxed);
    moved.inspect_err(|_| back_off()).is_ok()
}

impl<T> Drop for Ring<T> {
    fn drop(&mut self) {
        while self.pop().is_some() {}
    }
}
