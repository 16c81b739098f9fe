//! Limits the connections to the pool's size, and makes callers wait while the server has no room
//! for another.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{self, Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};
use tokio_postgres::error::SqlState;

use crate::connect::ConnectError;
use crate::error::Error;
use crate::sync::lock;

/// The shortest and the longest pause between attempts to connect to a full server.
const PAUSES: (Duration, Duration) = (Duration::from_millis(10), Duration::from_secs(1));

pub(super) struct Admission {
    /// One for each connection that is lent, opening or being cancelled.
    permits: Arc<Semaphore>,
    /// Set from the server's first refusal until it admits a connection.
    full: Mutex<Option<ServerFull>>,
    /// While the server is full, more callers have a permit than there are connections. They queue
    /// on this fair lock, or a newcomer could take the connection that an older caller is waiting
    /// for.
    queue: sync::Mutex<()>,
    returned: Notify,
}

struct ServerFull {
    refusal: ConnectError,
    pause: Duration,
    next_attempt: Instant,
}

impl Admission {
    pub fn new(max_connections: usize) -> Self {
        Self {
            permits: Arc::new(Semaphore::new(max_connections)),
            full: Mutex::new(None),
            queue: sync::Mutex::new(()),
            returned: Notify::new(),
        }
    }

    pub async fn permit(&self) -> Result<OwnedSemaphorePermit, Error> {
        let permit = Arc::clone(&self.permits).acquire_owned().await;
        permit.map_err(|_| Error::Closed)
    }

    /// Call with a permit. Returns an idle connection, or `None` if the caller should open one. It
    /// waits only while the server is full: for a connection to come back, or for the next attempt.
    pub async fn idle_or_new<T>(
        &self,
        take_idle: impl Fn() -> Option<T>,
    ) -> Result<Option<T>, Error> {
        if lock(&self.full).is_none() {
            return Ok(take_idle());
        }
        let _first = self.queue.lock().await;
        loop {
            let returned = self.returned.notified();
            if self.permits.is_closed() {
                return Err(Error::Closed);
            }
            if let Some(idle) = take_idle() {
                return Ok(Some(idle));
            }
            let next_attempt = match &mut *lock(&self.full) {
                None => return Ok(None),
                Some(full) if full.next_attempt > Instant::now() => full.next_attempt,
                Some(full) => {
                    full.pause = PAUSES.1.min(full.pause * 2);
                    full.next_attempt = Instant::now() + full.pause;
                    return Ok(None);
                }
            };
            let _ = timeout_at(next_attempt, returned).await;
        }
    }

    /// Records how an attempt to connect ended. True if the server was full.
    pub fn note_attempt(&self, error: Option<&Error>) -> bool {
        let mut full = lock(&self.full);
        match error {
            Some(Error::Connect(refusal)) if is_full(refusal) => {
                full.get_or_insert_with(|| ServerFull {
                    refusal: refusal.clone(),
                    pause: PAUSES.0,
                    next_attempt: Instant::now() + PAUSES.0,
                });
                true
            }
            _ => {
                *full = None;
                self.returned.notify_waiters();
                false
            }
        }
    }

    pub fn note_return(&self) {
        self.returned.notify_waiters();
    }

    /// What the server said, while it is full.
    pub fn refusal(&self) -> Option<ConnectError> {
        lock(&self.full).as_ref().map(|full| full.refusal.clone())
    }

    pub fn close(&self) {
        self.permits.close();
        self.returned.notify_waiters();
    }
}

/// PgBouncer reports that it is full with a generic SQLSTATE, so its message is matched too.
fn is_full(error: &ConnectError) -> bool {
    error.code() == Some(&SqlState::TOO_MANY_CONNECTIONS)
        || error.to_string().contains("no more connections allowed")
}
