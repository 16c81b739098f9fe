use std::{
    collections::BTreeMap,
    fmt,
    panic::Location,
    sync::Mutex,
    thread::{self, Thread},
    time::{Duration, Instant},
};

use super::lock;

/// Who held a connection at the moment of asking.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Holder {
    /// The call that took the lease.
    pub location: &'static Location<'static>,
    /// The thread on which it was taken.
    pub thread: Thread,
    /// How long it had been held.
    pub age: Duration,
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on thread ", self.location)?;
        match self.thread.name() {
            Some(name) => f.write_str(name)?,
            None => write!(f, "{:?}", self.thread.id())?,
        }
        write!(f, " for {:.1?}", self.age)
    }
}

/// The leases of one pool.
#[derive(Default)]
pub(crate) struct Holders(Mutex<Entries>);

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
