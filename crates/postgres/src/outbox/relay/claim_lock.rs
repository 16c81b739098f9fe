//! The lock that keeps a relay's claims alive.
//!
//! A claim marks rows with a key, and the relay holds an advisory lock on that key. So a claim
//! lasts exactly as long as its relay is connected, with no lease to renew and no transaction left
//! open, and anybody who can take the lock knows that the claim is orphaned.
//!
//! The lock has a connection to itself, on which the relay sends a heartbeat. If that stops, the
//! server's idle timeout ends the session. The relay's other connection could not do this: a
//! frozen relay leaves its rows and notifications unread, and no timeout ends a server process
//! that is blocked writing to a Unix socket.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use tokio::task::JoinHandle;

use super::connection::{REQUEST_TIMEOUT, RelayConnection, with_timeout};
use super::sql;
use crate::error::{Error, RelayError};

pub(super) struct ClaimLock {
    pub(super) key: i64,
    heartbeat: JoinHandle<Error>,
}

impl ClaimLock {
    /// Locks a new key on `lock_connection`, and checks that `claim_connection` sees the lock. If
    /// it does not, the two have reached different servers.
    pub(super) async fn take(
        lock_connection: RelayConnection,
        claim_connection: &RelayConnection,
        takeover_timeout: Duration,
    ) -> Result<Self, Error> {
        let key = RandomState::new().hash_one(()).cast_signed();
        let is_seen = with_timeout(REQUEST_TIMEOUT, async {
            let timeout = takeover_timeout.as_millis();
            let settings = format!("SET idle_session_timeout = {timeout}");
            lock_connection.client.batch_execute(&settings).await?;
            let marked = claim_connection
                .client
                .query_one(sql::MARK_SESSION, &[])
                .await?;
            let pid: i32 = marked.get(0);
            lock_connection
                .client
                .execute(sql::LOCK, &[&key, &pid])
                .await?;
            let seen = claim_connection
                .client
                .query_one(sql::IS_LOCKED, &[&key])
                .await?;
            Ok(seen.get::<_, bool>(0))
        });
        if !is_seen.await? {
            return Err(RelayError::TwoServers.into());
        }
        Ok(Self {
            key,
            heartbeat: tokio::spawn(send_heartbeats(lock_connection, takeover_timeout)),
        })
    }

    /// Completes when the lock is gone. Do not call it again after that.
    pub(super) async fn lost(&mut self) -> Error {
        let finished = (&mut self.heartbeat).await;
        finished.unwrap_or_else(|error| Error::ConnectionLost(error.to_string()))
    }
}

impl Drop for ClaimLock {
    fn drop(&mut self) {
        self.heartbeat.abort();
    }
}

async fn send_heartbeats(mut connection: RelayConnection, takeover_timeout: Duration) -> Error {
    loop {
        let heartbeat = connection.client.batch_execute(sql::END_FROZEN_SESSIONS);
        // Any answer, even an error such as a missing right, shows that the session is alive.
        if let Err(error @ (Error::TimedOut(_) | Error::ConnectionLost(_))) =
            with_timeout(takeover_timeout, heartbeat).await
        {
            return error;
        }
        let closed = tokio::time::timeout(takeover_timeout / 3, connection.notified());
        if let Ok(Err(error)) = closed.await {
            return error;
        }
    }
}
