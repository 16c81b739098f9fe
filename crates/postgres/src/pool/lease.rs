//! A borrowed connection, and what becomes of it when the borrower is done.

use std::future::poll_fn;
use std::panic::Location;
use std::pin::pin;
use std::sync::Arc;

use futures_util::future::maybe_done;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;
use tokio_postgres::error::SqlState;

use super::holders::Registration;
use super::idle::PoolEntry;
use super::{Connection, Pool, background};
use crate::driver::describe;
use crate::sync::lock;

/// A borrowed connection. It goes back to the pool only if [`Lease::finish_with`] has reset it. If
/// the lease is dropped at any other point, a transaction may be open, so the connection closes.
pub(crate) struct Lease<'a> {
    pool: &'a Pool,
    entry: PoolEntry,
    /// The lease's record among the holders, and its permit. Only `drop` takes them.
    slot: Option<(Registration<'a>, OwnedSemaphorePermit)>,
    is_clean: bool,
}

impl<'a> Lease<'a> {
    pub(super) fn new(
        pool: &'a Pool,
        entry: PoolEntry,
        permit: OwnedSemaphorePermit,
        caller: &'static Location<'static>,
    ) -> Self {
        Self {
            pool,
            entry,
            slot: Some((pool.holders.add(caller), permit)),
            is_clean: false,
        }
    }

    pub fn connection(&self) -> &Arc<Connection> {
        &self.entry.connection
    }

    /// Runs the last request, and resets the session in the same round trip. `request` must send
    /// its SQL when first polled, and may leave a transaction open only if that has failed.
    ///
    /// A failed reset does not change the outcome. It only makes the connection close.
    pub async fn finish_with<F: Future>(&mut self, request: F) -> F::Output {
        let connection = Arc::clone(self.connection());
        let (outcome, mut reset) = self.then_reset(request).await;
        let code = reset.as_ref().err().and_then(tokio_postgres::Error::code);
        if code == Some(&SqlState::IN_FAILED_SQL_TRANSACTION) {
            reset = self.then_reset(connection.command("ROLLBACK")).await.1;
        }
        self.is_clean = reset.unwrap_or_else(|error| {
            tracing::debug!(
                "closing a connection whose reset failed: {}",
                describe(&error)
            );
            false
        });
        outcome
    }

    /// Call before using the connection again after [`Lease::finish_with`].
    pub fn resume(&mut self) {
        self.is_clean = false;
    }

    /// Rolls back and resets. If that fails, closing the connection rolls back just as well.
    pub async fn roll_back(&mut self) {
        let connection = Arc::clone(self.connection());
        if connection.is_usable() {
            let outcome = self.finish_with(connection.command("ROLLBACK")).await;
            self.is_clean &= outcome.is_ok();
        }
    }

    async fn then_reset<F: Future>(
        &self,
        request: F,
    ) -> (F::Output, Result<bool, tokio_postgres::Error>) {
        let connection = self.connection();
        let (mut request, mut reset) = (pin!(request), pin!(maybe_done(connection.reset())));
        let both = poll_fn(|cx| {
            let outcome = request.as_mut().poll(cx);
            let _ = reset.as_mut().poll(cx);
            outcome
        });
        // A pooler may move a client to another session as soon as all its requests are answered.
        // So the reset goes out in the same write as the request, or it could reset the wrong
        // session.
        let outcome = connection.io.in_one_write(pin!(both)).await;
        if connection.is_usable() {
            let _ = timeout(self.pool.settings.short_timeout(), reset.as_mut()).await;
        }
        (outcome, reset.take_output().unwrap_or(Ok(false)))
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        // The registration goes first, so that the count never exceeds the pool's size.
        let permit = self.slot.take().map(|(_, permit)| permit);
        let connection = self.connection();
        lock(&connection.cache).publish_schema_change();
        if self.is_clean && connection.is_usable() && !connection.is_retired() {
            self.pool.idle.put(self.entry.clone());
            self.pool.admission.note_return();
        } else if let Some(runtime) = connection.is_busy().then(background::runtime).flatten() {
            // Keep the permit until the server has stopped the statement. Otherwise many dropped
            // leases could leave more sessions on the server than the pool's size.
            let connection = Arc::clone(connection);
            runtime.spawn(async move {
                connection.cancel().await;
                connection.close();
                drop(permit);
            });
        } else {
            connection.close();
        }
    }
}
