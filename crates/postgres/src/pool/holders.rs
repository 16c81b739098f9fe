//! Records each lease, so that the pool can count them exactly and say who holds them.

use std::collections::BTreeMap;
use std::panic::Location;
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};
use std::time::Instant;

use crate::holder::Holder;
use crate::sync::lock;

/// The leases of one pool. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Holders(Arc<Mutex<Entries>>);

#[derive(Default)]
struct Entries {
    next_id: u64,
    by_id: BTreeMap<u64, (&'static Location<'static>, Thread, Instant)>,
}

/// Counts as one lease until dropped.
pub(crate) struct Registration<'a> {
    holders: &'a Holders,
    id: u64,
}

impl Holders {
    pub fn add(&self, location: &'static Location<'static>) -> Registration<'_> {
        let entry = (location, thread::current(), Instant::now());
        let mut entries = lock(&self.0);
        let id = entries.next_id;
        entries.next_id += 1;
        entries.by_id.insert(id, entry);
        Registration { holders: self, id }
    }

    pub fn count(&self) -> usize {
        lock(&self.0).by_id.len()
    }

    pub fn list(&self) -> Vec<Holder> {
        let entries = lock(&self.0);
        let holders = entries.by_id.values().cloned();
        holders
            .map(|(location, thread, since)| Holder {
                location,
                thread,
                age: since.elapsed(),
            })
            .collect()
    }
}

impl Drop for Registration<'_> {
    fn drop(&mut self) {
        lock(&self.holders.0).by_id.remove(&self.id);
    }
}
