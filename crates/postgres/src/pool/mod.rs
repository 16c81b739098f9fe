//! The connection pool.
//!
//! [`Pool::lease`] takes a permit from [`admission`], then a connection from [`idle`] or a new one,
//! and wraps it in a [`Lease`]. [`statement`] runs SQL on it through the [`cache`], and [`session`]
//! resets it for the next borrower.
//!
//! A *session* is the server's side of a connection. A *pooler* is an external pool, such as
//! PgBouncer. Of the other folders, this one may import `sql`, `error` and `connect`. It knows
//! nothing of tasks.

mod admission;
mod background;
mod cache;
mod cancel;
mod connection;
mod conversion;
mod holders;
mod idle;
mod io_task;
mod lease;
#[cfg(feature = "metrics")]
mod metrics;
mod session;
mod settings;
mod statement;

use std::future::poll_fn;
use std::panic::Location;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tokio::runtime::{self, Handle};
use tokio::time::{Instant, timeout};

use crate::connect::ConnectOptions;
use crate::error::Error;
use admission::Admission;
use cache::SchemaVersion;
use holders::Holders;
use idle::{IdleConnections, PoolEntry};

pub(crate) use cache::CachedStatement;
pub(crate) use connection::{Connection, FirstRequest};
pub(crate) use lease::Lease;
pub(crate) use settings::Settings;
pub(crate) use statement::{Restart, StatementFailure};

pub(crate) struct Pool {
    settings: Settings,
    admission: Admission,
    idle: IdleConnections,
    pub holders: Holders,
    schema_version: SchemaVersion,
    first_runtime: OnceLock<runtime::Id>,
    has_several_runtimes: AtomicBool,
    #[cfg(feature = "metrics")]
    metrics: Option<metrics::PoolMetrics>,
}

impl Pool {
    pub fn new(settings: Settings) -> Self {
        Self {
            admission: Admission::new(settings.max_connections),
            idle: IdleConnections::new(&settings),
            settings,
            holders: Holders::default(),
            schema_version: SchemaVersion::default(),
            first_runtime: OnceLock::new(),
            has_several_runtimes: AtomicBool::new(false),
            #[cfg(feature = "metrics")]
            metrics: None,
        }
    }

    pub fn options(&self) -> &ConnectOptions {
        &self.settings.options
    }

    /// Lends a connection that has just answered `first_request`. Connections that died while idle
    /// are skipped.
    pub async fn lease(
        &self,
        caller: &'static Location<'static>,
        first_request: FirstRequest<'_>,
    ) -> Result<Lease<'_>, Error> {
        let (started, runtime) = (Instant::now(), Handle::current().id());
        if *self.first_runtime.get_or_init(|| runtime) != runtime {
            self.has_several_runtimes.store(true, Relaxed);
        }
        loop {
            #[cfg(feature = "metrics")]
            let waiter = self.count_waiter();
            let permit = self.wait(started, self.admission.permit()).await?;
            let (entry, is_new) = self.idle_or_new(started, runtime).await?;
            #[cfg(feature = "metrics")]
            let waited = waiter.map(|_| started.elapsed());
            let is_proven =
                matches!(first_request, FirstRequest::Ping) && entry.has_just_answered();
            let lease = Lease::new(self, entry, permit, caller);
            let connection = lease.connection();
            let answer = if is_proven {
                Ok(())
            } else {
                connection
                    .send_first(first_request, self.settings.short_timeout())
                    .await
            };
            match answer {
                // The server was promoted or demoted. Drop this connection, so that a new one
                // chooses among the hosts again.
                Ok(()) if !is_new && connection.has_changed_role() => {}
                Ok(()) => {
                    #[cfg(feature = "metrics")]
                    self.record_wait(waited);
                    return Ok(lease);
                }
                Err(Error::ConnectionLost(_)) if !is_new => {}
                Err(Error::TimedOut(_))
                    if !is_new && started.elapsed() < self.settings.lease_timeout =>
                {
                    // A firewall or a failover that cut this connection has probably cut the other
                    // idle ones too. Do not wait for each of them to time out.
                    self.idle.clear();
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Takes an idle connection or opens one, and returns true with it if it is new.
    async fn idle_or_new(
        &self,
        started: Instant,
        runtime: runtime::Id,
    ) -> Result<(PoolEntry, bool), Error> {
        loop {
            let choice = self.admission.idle_or_new(|| self.idle.take(runtime));
            if let Some(idle) = self.wait(started, choice).await? {
                return Ok((idle, false));
            }
            let outcome = self.connect(runtime).await;
            let is_full = self.admission.note_attempt(outcome.as_ref().err());
            if !is_full || started.elapsed() >= self.settings.lease_timeout {
                #[cfg(feature = "metrics")]
                if is_full {
                    self.count_timeout();
                }
                return outcome.map(|entry| (entry, true));
            }
        }
    }

    /// Opens a connection. While only one runtime uses the pool, that runtime does the I/O, which
    /// saves a thread switch in each round trip. Once there are several, the background runtime
    /// does it, so that the connection does not stop when one caller's runtime does.
    async fn connect(&self, caller: runtime::Id) -> Result<PoolEntry, Error> {
        let is_shared = self.has_several_runtimes.load(Relaxed);
        let background = is_shared.then(background::runtime).flatten();
        let mut connecting = Box::pin(Connection::connect(&self.settings, &self.schema_version));
        let connecting = poll_fn(|cx| {
            let _entered = background.as_ref().map(Handle::enter);
            connecting.as_mut().poll(cx)
        });
        let connection = connecting.await?;
        let runtime = background
            .is_none_or(|background| background.id() == caller)
            .then_some(caller);
        Ok(PoolEntry::new(
            connection,
            runtime,
            self.settings.max_connection_age,
        ))
    }

    /// Awaits `acquire` for what is left of the lease timeout. On a timeout, the error blames the
    /// server if it is full and the pool is not, and otherwise lists the holders.
    async fn wait<T>(
        &self,
        started: Instant,
        acquire: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let waited = self.settings.lease_timeout;
        let outcome = timeout(waited.saturating_sub(started.elapsed()), acquire).await;
        outcome.unwrap_or_else(|_| {
            #[cfg(feature = "metrics")]
            self.count_timeout();
            let holders = self.holders.list();
            match self.admission.refusal() {
                Some(refusal) if holders.len() < self.settings.max_connections => {
                    Err(refusal.into())
                }
                _ => Err(Error::Starved { waited, holders }),
            }
        })
    }

    pub fn close(&self) {
        self.admission.close();
        self.idle.close();
    }
}
