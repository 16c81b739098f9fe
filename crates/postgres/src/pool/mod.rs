//! Connections, and the leases on them.

mod cache;
mod connection;
mod holders;
mod lease;

use std::{
    panic::Location,
    sync::Arc,
    time::{Duration, Instant},
};

use deadpool::{
    Runtime,
    managed::{self, Metrics, PoolError, QueueMode, RecycleError, RecycleResult},
};

use cache::SchemaVersion;
pub(crate) use connection::Connection;
pub use holders::Holder;
use holders::Holders;
pub(crate) use lease::Lease;

use crate::{ConnectError, ConnectOptions, Error};

pub(crate) struct Pool {
    connections: managed::Pool<Manager>,
    pub holders: Holders,
    lease_timeout: Duration,
}

/// The first request on a lease, which proves the connection alive and is safe to repeat on another.
#[derive(Clone, Copy)]
pub(crate) enum Opening<'a> {
    Ping,
    Begin(&'a str),
}

impl Pool {
    pub fn new(
        options: ConnectOptions,
        max_connections: usize,
        lease_timeout: Duration,
        statement_timeout: Duration,
    ) -> Self {
        let manager = Manager {
            options,
            statement_timeout,
            schema: SchemaVersion::default(),
        };
        let connections = managed::Pool::builder(manager)
            .max_size(max_connections)
            .queue_mode(QueueMode::Lifo)
            .wait_timeout(Some(lease_timeout))
            .runtime(Runtime::Tokio1)
            .build()
            .expect("building fails only without a runtime, and one is named");
        Self {
            connections,
            holders: Holders::default(),
            lease_timeout,
        }
    }

    pub fn options(&self) -> &ConnectOptions {
        &self.connections.manager().options
    }

    /// Lends a connection that has just answered `opening`, passing over those that died while idle.
    pub async fn lease(
        &self,
        caller: &'static Location<'static>,
        opening: Opening<'_>,
    ) -> Result<Lease<'_>, Error> {
        let started = Instant::now();
        loop {
            let object = self.connections.get().await.map_err(|error| match error {
                PoolError::Backend(error) => Error::Connect(error),
                PoolError::Timeout(_) => Error::Starved {
                    waited: self.lease_timeout,
                    holders: self.holders.list(),
                },
                _ => Error::Closed,
            })?;
            let is_new = managed::Object::metrics(&object).recycled.is_none();
            let lease = Lease::new(object, self.holders.add(caller));
            let patience = self.options().connect_timeout;
            match lease.connection().open(opening, patience).await {
                Ok(()) => return Ok(lease),
                Err(Error::ConnectionLost(_)) if !is_new => {}
                Err(Error::TimedOut(_)) if !is_new && started.elapsed() < self.lease_timeout => {
                    // Whatever silenced it, a firewall or a failover, has hit the other idle ones.
                    self.close_idle();
                }
                Err(error) => return Err(error),
            }
        }
    }

    pub fn close(&self) {
        self.connections.close();
        // deadpool spares an idle connection that a waiter was about to take.
        self.close_idle();
    }

    fn close_idle(&self) {
        self.connections.retain(|_, _| false);
    }
}

/// Takes the place of `deadpool_postgres::Manager`, which cannot report a [`ConnectError`].
pub(crate) struct Manager {
    options: ConnectOptions,
    statement_timeout: Duration,
    schema: SchemaVersion,
}

impl managed::Manager for Manager {
    type Type = Arc<Connection>;
    type Error = ConnectError;

    async fn create(&self) -> Result<Arc<Connection>, ConnectError> {
        let connection = Connection::connect(self);
        Box::pin(connection).await.map(Arc::new)
    }

    async fn recycle(
        &self,
        idle: &mut Arc<Connection>,
        _: &Metrics,
    ) -> RecycleResult<ConnectError> {
        if idle.is_usable() {
            Ok(())
        } else {
            Err(RecycleError::message("closed while idle"))
        }
    }
}
