//! Connections, and the leases on them.

mod admission;
mod background;
mod cache;
mod connection;
mod driver;
mod holders;
mod idle;
mod lease;
mod session;
mod statement;

use std::{
    future::poll_fn,
    panic::Location,
    sync::{
        Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::{
    runtime::{self, Handle},
    time::{Instant, timeout},
};

use admission::Admission;
pub(crate) use cache::Entry;
use cache::SchemaVersion;
pub(crate) use connection::Connection;
pub use holders::Holder;
use holders::Holders;
use idle::{Idle, Member};
pub(crate) use lease::Lease;
pub(crate) use statement::{Failure, Restart};

use crate::{ConnectOptions, Error};

pub(crate) struct Pool {
    settings: Settings,
    admission: Admission,
    idle: Idle,
    pub holders: Holders,
    schema_version: SchemaVersion,
    first_runtime: OnceLock<runtime::Id>,
    has_several_runtimes: AtomicBool,
}

/// See [`DatabaseBuilder`](crate::DatabaseBuilder).
#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub options: ConnectOptions,
    pub max_connections: usize,
    pub lease_timeout: Duration,
    pub statement_timeout: Duration,
    pub max_connection_age: Duration,
    pub max_idle_time: Duration,
}

impl Settings {
    /// The deadline for a request of our own that a healthy server answers at once.
    fn short_timeout(&self) -> Duration {
        self.options.connect_timeout.min(self.statement_timeout)
    }
}

/// The first request on a lease, which proves the connection alive and is safe to repeat on another.
#[derive(Clone, Copy)]
pub(crate) enum Opening<'a> {
    Ping,
    Begin(&'a str),
}

impl Pool {
    pub fn new(settings: Settings) -> Self {
        Self {
            admission: Admission::new(settings.max_connections),
            idle: Idle::new(&settings),
            settings,
            holders: Holders::default(),
            schema_version: SchemaVersion::default(),
            first_runtime: OnceLock::new(),
            has_several_runtimes: AtomicBool::new(false),
        }
    }

    pub fn options(&self) -> &ConnectOptions {
        &self.settings.options
    }

    /// Lends a connection that has just answered `opening`, passing over those that died while idle.
    pub async fn lease(
        &self,
        caller: &'static Location<'static>,
        opening: Opening<'_>,
    ) -> Result<Lease<'_>, Error> {
        let (started, runtime) = (Instant::now(), Handle::current().id());
        if *self.first_runtime.get_or_init(|| runtime) != runtime {
            self.has_several_runtimes.store(true, Relaxed);
        }
        loop {
            let permit = self.wait(started, self.admission.permit()).await?;
            let (member, is_new) = self.idle_or_new(started, runtime).await?;
            let lease = Lease::new(self, member, permit, caller);
            let connection = lease.connection();
            match connection
                .open(opening, self.settings.short_timeout())
                .await
            {
                // A new connection chooses among the hosts again.
                Ok(()) if !is_new && connection.has_changed_role() => {}
                Ok(()) => return Ok(lease),
                Err(Error::ConnectionLost(_)) if !is_new => {}
                Err(Error::TimedOut(_))
                    if !is_new && started.elapsed() < self.settings.lease_timeout =>
                {
                    // Whatever silenced it, a firewall or a failover, has hit the other idle ones.
                    self.idle.clear();
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Also says whether the connection is new.
    async fn idle_or_new(
        &self,
        started: Instant,
        runtime: runtime::Id,
    ) -> Result<(Member, bool), Error> {
        loop {
            let choice = self.admission.idle_or_new(|| self.idle.take(runtime));
            if let Some(idle) = self.wait(started, choice).await? {
                return Ok((idle, false));
            }
            let outcome = self.connect(runtime).await;
            let is_full = self.admission.note_attempt(outcome.as_ref().err());
            if !is_full || started.elapsed() >= self.settings.lease_timeout {
                return outcome.map(|member| (member, true));
            }
        }
    }

    /// With one runtime, that runtime does the connection's I/O, which saves a switch of threads in
    /// each round trip. With several, the background runtime does, so that all can share it.
    async fn connect(&self, caller: runtime::Id) -> Result<Member, Error> {
        let is_shared = self.has_several_runtimes.load(Relaxed);
        let host = is_shared.then(background::runtime).flatten();
        let mut connecting = Box::pin(Connection::connect(&self.settings, &self.schema_version));
        let connecting = poll_fn(|cx| {
            let _entered = host.as_ref().map(Handle::enter);
            connecting.as_mut().poll(cx)
        });
        let connection = connecting.await?;
        let runtime = host
            .is_none_or(|host| host.id() == caller)
            .then_some(caller);
        Ok(Member::new(
            connection,
            runtime,
            self.settings.max_connection_age,
        ))
    }

    /// Awaits `turn` for what is left of the lease timeout.
    async fn wait<T>(
        &self,
        started: Instant,
        turn: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let waited = self.settings.lease_timeout;
        let outcome = timeout(waited.saturating_sub(started.elapsed()), turn).await;
        outcome.unwrap_or_else(|_| {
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

/// No invariant here depends on code that can panic while it holds a lock.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
