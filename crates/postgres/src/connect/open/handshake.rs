//! Tries each address of each host, until one gives a connection of the kind that is wanted.

use std::time::Duration;

use tokio::time::timeout;
use tokio_postgres::{Client, Config};

use super::attempt_error::AttemptError;
use super::error::ConnectError;
use super::login::Connected;
use crate::connect::options::{Address, ConnectOptions, Host, add_setting};
use crate::connect::tls::Mode;
use crate::driver::{first_value, run_io};

impl ConnectOptions {
    /// Opens one plain connection, outside any pool. It closes when the client is dropped.
    pub async fn connect(&self) -> Result<Client, ConnectError> {
        let (client, io, _) = self.handshake().await?;
        tokio::spawn(run_io(io));
        Ok(client)
    }

    /// Opens a connection. The caller must poll the I/O future, or the client gets no answers.
    pub(crate) async fn handshake(&self) -> Result<Connected, ConnectError> {
        // Boxed, or the kilobytes of TLS state would be part of every caller's future.
        let outcome = Box::pin(self.try_each_address()).await;
        outcome.map_err(|failures| ConnectError::new(self.to_string(), failures))
    }

    async fn try_each_address(&self) -> Result<Connected, Vec<(String, AttemptError)>> {
        let mut failures = Vec::new();
        let mut fallback = None;
        // Set once a TLS handshake has failed under `sslmode=prefer`. libpq supports more ciphers
        // and might have encrypted there, so no later host may be used in plain text.
        let mut must_encrypt = false;
        for host in self.hosts.in_order() {
            let (addresses, config, remark) =
                match self.with_connect_timeout(self.prepare(host)).await {
                    Ok(prepared) => prepared,
                    Err(failure) => {
                        failures.push((host.to_string(), failure));
                        continue;
                    }
                };
            for address in addresses {
                let attempt = self.try_address(config.clone(), host, &address, must_encrypt);
                let failure = match self.with_connect_timeout(attempt).await {
                    Ok((connected, None)) => {
                        fallback.into_iter().for_each(close);
                        return Ok(connected);
                    }
                    Ok((connected, Some(mismatch))) => {
                        if self.wanted.is_required || fallback.is_some() {
                            close(connected);
                        } else {
                            fallback = Some(connected);
                        }
                        AttemptError::Other(mismatch.to_owned())
                    }
                    Err(failure) => match &remark {
                        Some(remark) if failure.is_about_password() => failure.with_remark(remark),
                        _ => failure,
                    },
                };
                must_encrypt |=
                    self.tls.mode == Mode::Prefer && matches!(failure, AttemptError::Tls(_));
                failures.push((address.to_string(), failure));
            }
        }
        fallback.ok_or(failures)
    }

    /// The host's addresses, the settings for its login, and a remark on the password's source.
    async fn prepare(
        &self,
        host: &Host,
    ) -> Result<(Vec<Address>, Config, Option<String>), AttemptError> {
        let addresses = self.hosts.resolve(host).await;
        let addresses = addresses.map_err(|error| AttemptError::Other(error.to_string()))?;
        let user = match self.config.get_user() {
            Some(user) => user.to_owned(),
            None => whoami::username().map_err(|error| {
                AttemptError::Other(format!(
                    "no user was given, and this process has no user name: {error}"
                ))
            })?,
        };
        let database = self.config.get_dbname().unwrap_or(&user);
        let password = self.password.get(host, database, &user).await;
        let password = password.map_err(|error| {
            AttemptError::Authentication(format!("the password provider failed: {error}"))
        })?;

        let mut config = self.config.clone();
        config.user(user);
        if let Some(bytes) = password.bytes {
            config.password(bytes);
        }
        if let Some(path) = &self.search_path {
            add_setting(&mut config, "search_path", path);
        }
        Ok((addresses, config, password.remark))
    }

    /// A connection, with the reason why its server is not of the wanted kind, if it is not.
    async fn try_address(
        &self,
        config: Config,
        host: &Host,
        address: &Address,
        must_encrypt: bool,
    ) -> Result<(Connected, Option<&'static str>), AttemptError> {
        let (client, mut io, cancel_sender) =
            self.log_in(config, host, address, must_encrypt).await?;
        let checks = async {
            self.require_search_path(&client).await?;
            Ok::<_, AttemptError>(self.wanted.mismatch(&client).await?)
        };
        let mismatch = tokio::select! {
            biased;
            mismatch = checks => mismatch?,
            ended = &mut io => {
                ended?;
                return Err(AttemptError::Other("the server closed the connection".to_owned()));
            }
        };
        Ok(((client, io, cancel_sender), mismatch))
    }

    /// Checks that the session really has the search path that was asked for. A pooler can be
    /// configured to drop it, and statements would then write to another schema's tables.
    async fn require_search_path(&self, client: &Client) -> Result<(), AttemptError> {
        let Some(wanted) = &self.search_path else {
            return Ok(());
        };
        let answer = client.simple_query("SHOW search_path").await?;
        let found = first_value(&answer).unwrap_or_default();
        if first_schema(found) == first_schema(wanted) {
            return Ok(());
        }
        Err(AttemptError::Other(format!(
            "the session's search_path is {found}, and not {wanted}: a connection pooler may have \
             dropped it, so connect directly or set it on the role"
        )))
    }

    async fn with_connect_timeout<T>(
        &self,
        step: impl Future<Output = Result<T, AttemptError>>,
    ) -> Result<T, AttemptError> {
        let limit = if self.connects_without_limit {
            Duration::MAX
        } else {
            self.connect_timeout
        };
        timeout(limit, step)
            .await
            .unwrap_or(Err(AttemptError::TimedOut(limit)))
    }
}

/// The first schema of a search path, unquoted. Only that one is compared, because a path set on
/// the role may quote it differently and list others after it.
fn first_schema(path: &str) -> String {
    let first = path.split(',').next().unwrap_or_default().trim();
    match first.strip_prefix('"') {
        Some(quoted) => quoted.trim_end_matches('"').to_owned(),
        None => first.to_ascii_lowercase(),
    }
}

/// Closes a connection that is not needed. Its I/O runs on until it has sent `Terminate`, or the
/// server would log a lost connection.
fn close((_, io, _): Connected) {
    tokio::spawn(run_io(io));
}
