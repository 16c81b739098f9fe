//! [`ConnectOptions`] and its parts: hosts, the password, login methods and the kind of server.
//!
//! [`interpret`] builds them from parsed parameters. This folder may import `parse` and `tls`.

mod hosts;
mod interpret;
mod password;
mod require_auth;
mod server_kind;

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{FutureExt, TryFutureExt};
use tokio_postgres::Config;

use crate::connect::parse::{Parameters, ParseError};
use crate::connect::tls::Tls;
use hosts::Hosts;
use password::PasswordSource;
use server_kind::WantedServer;

pub(super) use hosts::{Address, Host};
pub(super) use interpret::add_setting;
pub(super) use require_auth::{AuthChecked, AuthMethods, ForbiddenMethod};

/// Where and how to connect. Displays as `user@host:port/database`, and never shows the password.
#[derive(Clone)]
pub struct ConnectOptions {
    pub(super) hosts: Hosts,
    pub(super) wanted: WantedServer,
    /// The driver's settings, without a host or a password.
    pub(super) config: Config,
    pub(super) tls: Tls,
    pub(super) password: PasswordSource,
    pub(super) auth_methods: Option<AuthMethods>,
    /// In the server's list syntax.
    pub(super) search_path: Option<String>,
    /// Always finite, as it also limits the wait for an idle connection to answer.
    pub(crate) connect_timeout: Duration,
    /// `connect_timeout=0`.
    pub(super) connects_without_limit: bool,
}

impl ConnectOptions {
    /// Reads a `postgres://` URL, a `jdbc:postgresql:` URL or libpq's `key=value` pairs.
    ///
    /// The `PG*` variables supply what the text leaves out: see
    /// [Connection strings](crate#connection-strings).
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        interpret::interpret(&Parameters::gather(text)?)
    }

    /// Sets the name that `pg_stat_activity` shows for the connection.
    #[must_use]
    pub fn application_name(mut self, name: impl Into<String>) -> Self {
        self.config.application_name(name);
        self
    }

    /// Resolves unqualified names in this one schema. The name is taken literally, case included.
    ///
    /// A connection whose session does not get the path, as behind some poolers, fails.
    #[must_use]
    pub fn search_path(mut self, schema: impl AsRef<str>) -> Self {
        self.search_path = Some(format!("\"{}\"", schema.as_ref().replace('"', "\"\"")));
        self
    }

    /// Limits the handshake with each address: TCP, TLS and login. The default is 5 seconds.
    ///
    /// Finding a host's addresses and password has the same limit.
    #[must_use]
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.connect_timeout = timeout;
        self.connects_without_limit = false;
        self
    }

    /// Asks `provider` for the password at each connect, in place of any other source.
    ///
    /// A running pool or relay then follows a password that is rotated, or a token that expires.
    /// The provider's error is shown in [`ConnectError::Authentication`](super::ConnectError), so
    /// it must not hold the password.
    ///
    /// ```
    /// # use task_postgres::ConnectOptions;
    /// let options = ConnectOptions::parse("postgres://ann@db.example/shop")?
    ///     .password_provider(|| async { std::fs::read_to_string("/run/secrets/shop") });
    /// # anyhow::Ok(())
    /// ```
    #[must_use]
    pub fn password_provider<F, E>(
        mut self,
        provider: impl Fn() -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<String, E>> + Send + 'static,
        E: fmt::Display,
    {
        let boxed = move || provider().map_err(|error| format!("{error:#}")).boxed();
        self.password = PasswordSource::Provider(Arc::new(AssertUnwindSafe(Box::new(boxed))));
        self
    }

    /// The application name, if the connection string or a caller gave one.
    pub fn given_application_name(&self) -> Option<&str> {
        self.config.get_application_name()
    }

    /// Whether `target_session_attrs` asks for a server that takes writes.
    pub(crate) fn wants_writable(&self) -> bool {
        self.wanted.is_writable()
    }
}

impl FromStr for ConnectOptions {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::parse(text)
    }
}

impl fmt::Display for ConnectOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let user = self.config.get_user();
        if let Some(user) = user {
            write!(f, "{user}@")?;
        }
        self.hosts.fmt(f)?;
        // The server takes the user's name for a missing database name.
        match self.config.get_dbname().or(user) {
            Some(database) => write!(f, "/{database}"),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for ConnectOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectOptions")
            .field("target", &format_args!("{self}"))
            .field("tls", &self.tls)
            .field("application_name", &self.given_application_name())
            .field("search_path", &self.search_path)
            .field("connect_timeout", &self.connect_timeout)
            .finish_non_exhaustive()
    }
}
