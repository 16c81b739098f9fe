//! Tries each address of each host, until one gives a connection of the kind that is wanted.

use std::time::Duration;

use tokio::time::timeout;
use tokio_postgres::{Client, Config, SimpleQueryMessage};

use super::{
    ConnectError, ConnectOptions,
    failure::Failure,
    hosts::{Address, Host},
    login::{Connected, drive},
    settings::add_setting,
    tls::Mode,
};

impl ConnectOptions {
    /// Opens one plain connection, outside any pool. It closes when the client is dropped.
    pub async fn connect(&self) -> Result<Client, ConnectError> {
        let (client, driver, _) = self.handshake().await?;
        tokio::spawn(drive(driver));
        Ok(client)
    }

    /// Also returns what a request to cancel a statement needs.
    pub(crate) async fn handshake(&self) -> Result<Connected, ConnectError> {
        // Boxed, or the kilobytes of TLS state would be part of every caller's future.
        let outcome = Box::pin(self.try_each_address()).await;
        outcome.map_err(|failures| ConnectError::new(self.to_string(), failures))
    }

    async fn try_each_address(&self) -> Result<Connected, Vec<(String, Failure)>> {
        let mut failures = Vec::new();
        let mut second_best = None;
        // Where libpq might have encrypted to one host, the next one may not be plain.
        let mut must_encrypt = false;
        for host in self.hosts.in_order() {
            let (addresses, config, remark) = match self.limited(self.prepare(host)).await {
                Ok(prepared) => prepared,
                Err(failure) => {
                    failures.push((host.to_string(), failure));
                    continue;
                }
            };
            for address in addresses {
                let attempt = self.try_address(config.clone(), host, &address, must_encrypt);
                let failure = match self.limited(attempt).await {
                    Ok((connected, None)) => {
                        second_best.into_iter().for_each(close);
                        return Ok(connected);
                    }
                    Ok((connected, Some(mismatch))) => {
                        if self.wanted.is_required || second_best.is_some() {
                            close(connected);
                        } else {
                            second_best = Some(connected);
                        }
                        Failure::Other(mismatch.to_owned())
                    }
                    Err(failure) => match &remark {
                        Some(remark) if failure.is_about_password() => failure.with_remark(remark),
                        _ => failure,
                    },
                };
                must_encrypt |= self.tls.mode == Mode::Prefer && matches!(failure, Failure::Tls(_));
                failures.push((address.to_string(), failure));
            }
        }
        second_best.ok_or(failures)
    }

    /// The host's addresses, the settings for its login, and a remark on the password's source.
    async fn prepare(
        &self,
        host: &Host,
    ) -> Result<(Vec<Address>, Config, Option<String>), Failure> {
        let addresses = self.hosts.resolve(host).await;
        let addresses = addresses.map_err(|error| Failure::Other(error.to_string()))?;
        let user = match self.config.get_user() {
            Some(user) => user.to_owned(),
            None => whoami::username().map_err(|error| {
                Failure::Other(format!(
                    "no user was given, and this process has no user name: {error}"
                ))
            })?,
        };
        let database = self.config.get_dbname().unwrap_or(&user);
        let password = self.password.get(host, database, &user).await;
        let password = password.map_err(|error| {
            Failure::Authentication(format!("the password provider failed: {error}"))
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
    ) -> Result<(Connected, Option<&'static str>), Failure> {
        let (client, mut driver, canceller) =
            self.log_in(config, host, address, must_encrypt).await?;
        let questions = async {
            self.require_search_path(&client).await?;
            Ok::<_, Failure>(self.wanted.mismatch(&client).await?)
        };
        let mismatch = tokio::select! {
            biased;
            mismatch = questions => mismatch?,
            ended = &mut driver => {
                ended?;
                return Err(Failure::Other("the server closed the connection".to_owned()));
            }
        };
        Ok(((client, driver, canceller), mismatch))
    }

    /// A pooler can be told to drop the path, and tables of another schema would then be written.
    async fn require_search_path(&self, client: &Client) -> Result<(), Failure> {
        let Some(wanted) = &self.search_path else {
            return Ok(());
        };
        let answer = client.simple_query("SHOW search_path").await?;
        let found = answer.iter().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => row.try_get(0).ok()?,
            _ => None,
        });
        let found = found.unwrap_or_default();
        if first_schema(found) == first_schema(wanted) {
            return Ok(());
        }
        Err(Failure::Other(format!(
            "the session's search_path is {found}, and not {wanted}: a connection pooler may have \
             dropped it, so connect directly or set it on the role"
        )))
    }

    async fn limited<T>(
        &self,
        step: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let limit = if self.connects_without_limit {
            Duration::MAX
        } else {
            self.connect_timeout
        };
        timeout(limit, step)
            .await
            .unwrap_or(Err(Failure::TimedOut(limit)))
    }
}

/// A role's own path may quote the same schema differently, and go on with others.
fn first_schema(path: &str) -> String {
    let first = path.split(',').next().unwrap_or_default().trim();
    match first.strip_prefix('"') {
        Some(quoted) => quoted.trim_end_matches('"').to_owned(),
        None => first.to_ascii_lowercase(),
    }
}

/// Says goodbye to the server, which would otherwise log a lost connection.
fn close((_, driver, _): Connected) {
    tokio::spawn(drive(driver));
}
