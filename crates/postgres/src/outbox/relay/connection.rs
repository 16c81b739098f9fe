//! One of a relay's own connections.

use std::time::Duration;

use tokio_postgres::Client;

use crate::connect::{ConnectOptions, NotificationError, Notifications};
use crate::driver::first_value;
use crate::error::{Error, RelayError};

pub(super) const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);

/// A busy pooler picks sessions at random. With this many rounds, it goes undetected less than once
/// in 100,000 starts.
const POOLER_TEST_ROUNDS: usize = 6;

/// Dropping it closes the socket, even while a request is unanswered.
pub(super) struct RelayConnection {
    pub(super) client: Client,
    notifications: Notifications,
}

impl RelayConnection {
    pub(super) async fn open(options: &ConnectOptions) -> Result<Self, Error> {
        let (client, notifications) = options.connect_with_notifications().await?;
        Ok(Self {
            client,
            notifications: notifications.closing_on_drop(),
        })
    }

    /// The next notification's payload, or an empty one if some were missed. Fails once the
    /// connection has ended.
    pub(super) async fn notified(&mut self) -> Result<String, Error> {
        match self.notifications.recv().await {
            Ok(notification) => Ok(notification.payload().to_owned()),
            Err(NotificationError::Missed(_)) => Ok(String::new()),
            Err(NotificationError::Closed) => Err(Error::ConnectionLost("it was closed".into())),
        }
    }

    /// The server process's id. It uses a simple query, so that no prepared statement is left
    /// behind if the session turns out to be shared.
    async fn backend(&self) -> Result<Option<String>, Error> {
        let ask = self.client.simple_query("SELECT pg_backend_pid()");
        let answer = with_timeout(REQUEST_TIMEOUT, ask).await?;
        Ok(first_value(&answer).map(String::from))
    }
}

/// Refuses a pooler in transaction mode, where locks, settings and `LISTEN` would end up in other
/// clients' sessions. Process ids reveal one: if it reuses the latest session, both connections see
/// the same id, and if it rotates sessions, one connection sees two.
pub(super) async fn require_own_sessions(
    one: &RelayConnection,
    other: &RelayConnection,
) -> Result<(), Error> {
    let own = one.backend().await?;
    for _ in 0..POOLER_TEST_ROUNDS {
        if one.backend().await? != own
            || other.backend().await? == own
            || one.backend().await? != own
        {
            return Err(RelayError::TransactionPooler.into());
        }
    }
    Ok(())
}

pub(super) async fn with_timeout<T>(
    timeout: Duration,
    request: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, Error> {
    let answer = tokio::time::timeout(timeout, request).await;
    Ok(answer.map_err(|_| Error::TimedOut(timeout))??)
}
