use std::sync::Arc;

use deadpool::managed::Object;

use super::{Connection, Manager, holders::Registration};

/// A borrowed connection. It is presumed dirty: only [`Lease::release`] puts it back in the pool,
/// and a lease that is dropped, at whatever await, closes it.
pub(crate) struct Lease<'a> {
    connection: Arc<Connection>,
    // Dropped before the slot, so that the count never exceeds the pool's size.
    _registration: Registration<'a>,
    slot: Slot,
}

/// The connection's place in the pool.
struct Slot {
    object: Option<Object<Manager>>,
    is_clean: bool,
}

impl<'a> Lease<'a> {
    pub(super) fn new(object: Object<Manager>, registration: Registration<'a>) -> Self {
        Self {
            connection: Arc::clone(&object),
            _registration: registration,
            slot: Slot {
                object: Some(object),
                is_clean: false,
            },
        }
    }

    pub fn connection(&self) -> &Arc<Connection> {
        &self.connection
    }

    /// Gives the connection back. The caller vouches that no transaction is open on it.
    pub async fn release(mut self) {
        self.slot.is_clean = self.connection.reset().await;
    }

    /// Rolls back and releases. If that fails, closing the connection rolls back just as well.
    pub async fn roll_back(self) {
        if self.connection.is_usable() && self.connection.command("ROLLBACK").await.is_ok() {
            self.release().await;
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let Some(object) = self.object.take().filter(|_| !self.is_clean) else {
            return;
        };
        // The slot stays taken until the server has stopped work, so that a storm of cancellations
        // cannot pile up connections there. The connection's own runtime does the waiting, because
        // this thread may have none; if that has shut down, it drops the task at once.
        let doomed = Closing(Some(object));
        if let Some(connection) = doomed.0.as_deref().filter(|it| it.is_busy()).cloned() {
            connection.runtime().clone().spawn(async move {
                let _doomed = doomed;
                connection.cancel().await;
            });
        }
    }
}

/// Closes a connection and frees its slot when dropped.
struct Closing(Option<Object<Manager>>);

impl Drop for Closing {
    fn drop(&mut self) {
        if let Some(object) = self.0.take() {
            Object::take(object).close();
        }
    }
}
