//! Calls things at their time, on one thread that exists only while it is needed.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use super::panic::contain;

/// The longest that the thread sleeps. It exits if it has nothing to wait for before and after such
/// a sleep, so nobody has to tell it of a removal or a shutdown.
const MAX_SLEEP: Duration = Duration::from_secs(1);

pub(crate) trait Expire: Send + Sync {
    fn expire(&self);
}

/// A time, and any number that tells apart the entries for that time.
pub(crate) type Key = (Instant, usize);

#[derive(Default)]
pub(crate) struct Timer {
    schedule: Mutex<Schedule>,
    condvar: Condvar,
}

#[derive(Default)]
struct Schedule {
    entries: BTreeMap<Key, Arc<dyn Expire>>,
    /// The thread looks at the entries by this time. `None` if there is no thread.
    next_look: Option<Instant>,
}

impl Timer {
    fn lock(&self) -> MutexGuard<'_, Schedule> {
        self.schedule.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Fails, and adds nothing, if the system cannot start the thread.
    pub(crate) fn add(self: &Arc<Self>, key: Key, entry: Arc<dyn Expire>) -> io::Result<()> {
        let mut schedule = self.lock();
        match schedule.next_look {
            Some(next_look) if next_look <= key.0 => {}
            Some(_) => self.condvar.notify_one(),
            // loom has no clock. Its models call `expire_first` instead.
            None if cfg!(all(test, loom)) => {}
            None => {
                let timer = Arc::clone(self);
                let thread = thread::Builder::new().name("executor-timer".into());
                thread.spawn(move || timer.run())?;
                schedule.next_look = Some(key.0);
            }
        }
        schedule.entries.insert(key, entry);
        Ok(())
    }

    /// The entry may be expiring at this moment, and this does not wait for that.
    pub(crate) fn remove(&self, key: Key) {
        // Binding it to a name drops it after the lock has been released.
        let _entry = self.lock().entries.remove(&key);
    }

    fn run(&self) {
        let mut schedule = self.lock();
        loop {
            let now = Instant::now();
            let first = schedule.entries.first_entry();
            let due = first.as_ref().map(|first| first.key().0);
            if let Some(first) = first.filter(|first| first.key().0 <= now) {
                let entry = first.remove();
                drop(schedule);
                contain(move || entry.expire());
                schedule = self.lock();
                continue;
            }
            let sleep = due.map_or(MAX_SLEEP, |due| MAX_SLEEP.min(due - now));
            schedule.next_look = Some(now + sleep);
            let woken = self.condvar.wait_timeout(schedule, sleep);
            let (relocked, slept) = woken.unwrap_or_else(PoisonError::into_inner);
            schedule = relocked;
            if due.is_none() && slept.timed_out() && schedule.entries.is_empty() {
                schedule.next_look = None;
                return;
            }
        }
    }

    #[cfg(all(test, loom))]
    pub(crate) fn expire_first(&self) {
        let first = self.lock().entries.pop_first();
        if let Some((_, entry)) = first {
            entry.expire();
        }
    }
}
