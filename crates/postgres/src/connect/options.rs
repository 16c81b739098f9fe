use std::{fmt, str::FromStr, time::Duration};

use tokio_postgres::{
    Config,
    config::{Host, TargetSessionAttrs},
};

use super::{ParseError, settings, syntax, tls::Tls};

/// Where and how to connect. Displays as `user@host:port/database`, and never shows the password.
#[derive(Clone)]
pub struct ConnectOptions {
    pub(super) config: Config,
    pub(super) tls: Tls,
    /// In the server's list syntax.
    pub(super) search_path: Option<String>,
    pub(crate) connect_timeout: Duration,
}

impl ConnectOptions {
    /// Reads a `postgres://` URL, a `jdbc:postgresql:` URL or libpq's `key=value` pairs.
    ///
    /// Without a password in the text, `PGPASSWORD` supplies it. No other `PG*` variable is read.
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        settings::interpret(syntax::split(text)?)
    }

    /// Sets the name that `pg_stat_activity` shows for the connection.
    #[must_use]
    pub fn application_name(mut self, name: impl Into<String>) -> Self {
        self.config.application_name(name);
        self
    }

    /// Resolves unqualified names in this one schema. The name is taken literally, case included.
    #[must_use]
    pub fn search_path(mut self, schema: impl AsRef<str>) -> Self {
        self.search_path = Some(format!("\"{}\"", schema.as_ref().replace('"', "\"\"")));
        self
    }

    /// Limits the whole handshake: name lookup, TCP, TLS and login. The default is 5 seconds.
    #[must_use]
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.connect_timeout = timeout;
        self
    }

    /// The application name, if the connection string or a caller gave one.
    pub fn given_application_name(&self) -> Option<&str> {
        self.config.get_application_name()
    }

    /// Whether `target_session_attrs` asks for a server that takes writes.
    #[allow(dead_code, reason = "the pool is about to use it")]
    pub(crate) fn wants_writable(&self) -> bool {
        self.config.get_target_session_attrs() == TargetSessionAttrs::ReadWrite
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
        let ports = self.config.get_ports();
        for (index, host) in self.config.get_hosts().iter().enumerate() {
            if index > 0 {
                f.write_str(",")?;
            }
            match host {
                Host::Tcp(v6) if v6.contains(':') => write!(f, "[{v6}]")?,
                Host::Tcp(name) => f.write_str(name)?,
                #[cfg(unix)]
                Host::Unix(directory) => write!(f, "{}", directory.display())?,
            }
            write!(
                f,
                ":{}",
                ports.get(index).or(ports.first()).unwrap_or(&5432)
            )?;
        }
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
