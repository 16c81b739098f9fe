//! A list of futures that wait for a condition. Threads wait through [`crate::block`].

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::mem;
use std::task::{Poll, Waker};

use crate::panic::contain;
use crate::sync::{Mutex, lock};

/// A topic, then the order of arrival.
type Key = (usize, u64);

/// The topic of lists that need only one.
pub(crate) const ANY: usize = 0;

#[derive(Default)]
struct List {
    arrivals: u64,
    wakers: BTreeMap<Key, Waker>,
}

pub(crate) struct Waiters(Mutex<List>);

impl Waiters {
    pub(crate) fn new() -> Self {
        Self(Mutex::new(List::default()))
    }

    /// Waits until `check` gives a value. Its argument says whether the waiter is listed, and so
    /// would be woken by any later change.
    pub(crate) async fn until<T>(
        &self,
        topic: usize,
        mut check: impl FnMut(bool) -> Option<T>,
    ) -> T {
        let mut waiter = Waiter {
            waiters: self,
            key: None,
        };
        poll_fn(|context| {
            waiter.unlist();
            if let Some(value) = check(false) {
                return Poll::Ready(value);
            }
            waiter.list(topic, context.waker().clone());
            check(true).map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    pub(crate) fn wake_all(&self) {
        let all = mem::take(&mut lock(&self.0).wakers);
        wake(all);
    }

    pub(crate) fn wake_topic(&self, topic: usize) {
        let range = (topic, 0)..=(topic, u64::MAX);
        let some: Vec<_> = lock(&self.0)
            .wakers
            .extract_if(range, |_, _| true)
            .collect();
        wake(some);
    }
}

fn wake(entries: impl IntoIterator<Item = (Key, Waker)>) {
    entries
        .into_iter()
        .for_each(|(_, waker)| contain(|| waker.wake()));
}

struct Waiter<'a> {
    waiters: &'a Waiters,
    key: Option<Key>,
}

impl Waiter<'_> {
    fn list(&mut self, topic: usize, waker: Waker) {
        let mut list = lock(&self.waiters.0);
        list.arrivals += 1;
        let key = *self.key.insert((topic, list.arrivals));
        list.wakers.insert(key, waker);
    }

    fn unlist(&mut self) {
        if let Some(key) = self.key.take() {
            // Named, so that it is dropped after the lock is released.
            let _waker = lock(&self.waiters.0).wakers.remove(&key);
        }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.unlist();
    }
}
