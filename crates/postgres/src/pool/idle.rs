//! The connections that nobody has borrowed.

use std::sync::{Arc, Mutex, Once};
use std::time::{Duration, Instant};

use tokio::runtime;

use super::{Connection, Settings, background};
use crate::sync::lock;

/// A connection whose reset was answered this recently needs no ping. The answer to a ping would be
/// about as old by the time that the statement went out.
const JUST_ANSWERED: Duration = Duration::from_micros(50);

/// A connection, with its age and the runtime on which it may be lent.
#[derive(Clone)]
pub(super) struct PoolEntry {
    pub connection: Arc<Connection>,
    /// The caller's runtime that does its I/O, or `None` for the background runtime.
    runtime: Option<runtime::Id>,
    opened: Instant,
    /// When it last came back to the pool.
    returned: Option<Instant>,
    max_age: Duration,
}

impl PoolEntry {
    pub fn new(connection: Connection, runtime: Option<runtime::Id>, max_age: Duration) -> Self {
        // Up to a tenth less, so that connections that opened together do not all close together.
        let thousandths = fastrand::u32(..100);
        Self {
            connection: Arc::new(connection),
            runtime,
            opened: Instant::now(),
            returned: None,
            max_age: max_age - max_age / 1000 * thousandths,
        }
    }

    pub fn has_just_answered(&self) -> bool {
        self.idle_time().is_some_and(|idle| idle < JUST_ANSWERED)
    }

    fn idle_time(&self) -> Option<Duration> {
        self.returned.map(|returned| returned.elapsed())
    }

    fn is_reusable(&self, max_idle_time: Duration) -> bool {
        self.connection.is_usable()
            && self.opened.elapsed() < self.max_age
            && self.idle_time() < Some(max_idle_time)
    }
}

/// The idle connections, with the one that came back latest last. `None` once the pool is closed.
type Stack = Mutex<Option<Vec<PoolEntry>>>;

pub(super) struct IdleConnections {
    stack: Arc<Stack>,
    max_idle_time: Duration,
    reap_period: Duration,
    reaper: Once,
}

/// Counts the idle connections without keeping them open.
#[cfg(feature = "metrics")]
pub(super) struct IdleCount(std::sync::Weak<Stack>);

#[cfg(feature = "metrics")]
impl IdleCount {
    pub fn get(&self) -> usize {
        let count = |stack: Arc<Stack>| lock(&stack).as_ref().map(Vec::len);
        self.0.upgrade().and_then(count).unwrap_or(0)
    }
}

impl IdleConnections {
    pub fn new(settings: &Settings) -> Self {
        let shortest = settings.max_idle_time.min(settings.max_connection_age);
        Self {
            stack: Arc::new(Mutex::new(Some(Vec::new()))),
            max_idle_time: settings.max_idle_time,
            reap_period: (shortest / 10).clamp(Duration::from_millis(10), Duration::from_secs(30)),
            reaper: Once::new(),
        }
    }

    /// Takes the connection that was used last, so that spare ones stay idle and expire.
    ///
    /// A connection whose I/O runs on another caller's runtime is closed instead, because that
    /// runtime may stop being driven at any time.
    pub fn take(&self, caller: runtime::Id) -> Option<PoolEntry> {
        loop {
            let idle = lock(&self.stack).as_mut()?.pop()?;
            if idle.is_reusable(self.max_idle_time) && idle.runtime.is_none_or(|id| id == caller) {
                return Some(idle);
            }
            idle.connection.close();
        }
    }

    pub fn put(&self, mut entry: PoolEntry) {
        entry.returned = Some(Instant::now());
        match &mut *lock(&self.stack) {
            Some(stack) => stack.push(entry),
            None => entry.connection.close(),
        }
        self.reaper.call_once(|| self.start_reaper());
    }

    #[cfg(feature = "metrics")]
    pub fn count(&self) -> IdleCount {
        IdleCount(Arc::downgrade(&self.stack))
    }

    /// Closes the connections that are idle now.
    pub fn clear(&self) {
        lock(&self.stack).iter_mut().for_each(Vec::clear);
    }

    /// Closes the idle connections, and every one that is returned from now on.
    pub fn close(&self) {
        *lock(&self.stack) = None;
    }

    /// Starts the task that closes connections which are too old or have been idle too long.
    fn start_reaper(&self) {
        let stack = Arc::downgrade(&self.stack);
        let (period, max_idle_time) = (self.reap_period, self.max_idle_time);
        let reap = async move {
            loop {
                tokio::time::sleep(period).await;
                let Some(stack) = stack.upgrade() else { return };
                let Some(stack) = &mut *lock(&stack) else {
                    return;
                };
                stack.retain(|idle| idle.is_reusable(max_idle_time));
            }
        };
        if let Some(runtime) = background::runtime() {
            runtime.spawn(reap);
        }
    }
}
