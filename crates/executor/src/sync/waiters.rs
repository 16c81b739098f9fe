//! A list of futures that wait for a condition. A thread waits by passing such a future to
//! [`super::block`].

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::mem;
use std::task::{Poll, Waker};

use super::panic::contain;
use super::{Mutex, lock};

/// A topic, then the order of arrival. A topic is any number, and lets some waiters be woken
/// without the others.
type Key = (usize, u64);

/// The topic to use in a list whose waiters are always woken together.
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

    /// Waits until `check` gives a value.
    ///
    /// Each poll checks, registers its waker and checks again, so that a change just before the
    /// registration is not missed. The argument of `check` is true the second time.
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
            waiter.unregister();
            if let Some(value) = check(false) {
                return Poll::Ready(value);
            }
            waiter.register(topic, context.waker().clone());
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
    fn register(&mut self, topic: usize, waker: Waker) {
        let mut list = lock(&self.waiters.0);
        list.arrivals += 1;
        let key = *self.key.insert((topic, list.arrivals));
        list.wakers.insert(key, waker);
    }

    fn unregister(&mut self) {
        if let Some(key) = self.key.take() {
            // Dropping a waker may run the user's code. Binding it to a name delays that until the
            // lock has been released.
            let _waker = lock(&self.waiters.0).wakers.remove(&key);
        }
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.unregister();
    }
}
