use tokio::time::timeout;
use tokio_postgres::{
    Client, Config, Connection, Socket,
    config::{Host, SslMode},
    error::SqlState,
    tls::MakeTlsConnect,
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{ConnectError, ConnectOptions, error::is_tls_failure, tls::Mode};
use crate::describe::describe;

/// The half of a connection that does its I/O, and so must be polled.
pub(crate) type Driver = Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;

impl ConnectOptions {
    /// Opens one plain connection, outside any pool. It closes when the client is dropped.
    pub async fn connect(&self) -> Result<Client, ConnectError> {
        let (client, driver, _) = self.handshake().await?;
        tokio::spawn(drive(driver));
        Ok(client)
    }

    /// Also returns the connector, which a request to cancel a statement needs.
    pub(crate) async fn handshake(
        &self,
    ) -> Result<(Client, Driver, MakeRustlsConnect), ConnectError> {
        let mode = self.effective_mode();
        let tls = self.tls.connector(mode).map_err(|message| {
            let target = self.to_string();
            ConnectError::Tls { target, message }
        })?;
        // Boxed, or the kilobytes of TLS state would be part of every caller's future.
        let attempts = Box::pin(async {
            let first = match self.driver_config(mode).connect(tls.clone()).await {
                Err(error) if mode == Mode::Prefer && may_work_without_tls(&error) => error,
                outcome => return outcome,
            };
            let plain = self.driver_config(Mode::Disable).connect(tls.clone()).await;
            let says_more = |second: &tokio_postgres::Error| !may_work_without_tls(second);
            plain.map_err(|second| if says_more(&second) { second } else { first })
        });
        match timeout(self.connect_timeout, attempts).await {
            Ok(Ok((client, driver))) => Ok((client, driver, tls)),
            Ok(Err(error)) => Err(ConnectError::classify(self.to_string(), &error)),
            Err(_) => Err(ConnectError::TimedOut {
                target: self.to_string(),
                after: self.connect_timeout,
            }),
        }
    }

    /// The server offers no TLS on a Unix socket, and libpq ignores `sslmode` there.
    fn effective_mode(&self) -> Mode {
        let is_tcp = |host| matches!(host, &Host::Tcp(_));
        if self.config.get_hosts().iter().any(is_tcp) || !self.config.get_hostaddrs().is_empty() {
            self.tls.mode
        } else {
            Mode::Disable
        }
    }

    fn driver_config(&self, mode: Mode) -> Config {
        let mut config = self.config.clone();
        config.ssl_mode(match mode {
            Mode::Disable => SslMode::Disable,
            Mode::Prefer => SslMode::Prefer,
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => SslMode::Require,
        });
        // A silent host must leave time for the ones after it.
        if let Ok(hosts @ 2..) = u32::try_from(config.get_hosts().len()) {
            config.connect_timeout(self.connect_timeout / hosts);
        }
        if let Some(path) = &self.search_path {
            let mut options = format!("{} -c search_path=", config.get_options().unwrap_or(""));
            for c in path.chars() {
                // The server splits options at unescaped white space.
                if c == '\\' || (c.is_ascii() && c.is_whitespace()) {
                    options.push('\\');
                }
                options.push(c);
            }
            config.options(options);
        }
        config
    }
}

/// The handshake failed, or `pg_hba.conf` may have a `hostnossl` line for us.
fn may_work_without_tls(error: &tokio_postgres::Error) -> bool {
    is_tls_failure(error) || error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
}

pub(crate) async fn drive(driver: Driver) {
    if let Err(error) = driver.await {
        tracing::debug!("a connection ended: {}", describe(&error));
    }
}
