//! Stops the requests on a connection that nobody waits for any longer.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use tokio::time::timeout;

use super::Connection;
use crate::driver::first_value;
use crate::error::Error;

/// How long to wait after each request to cancel, in milliseconds.
const CANCEL_WAITS: [u64; 5] = [5, 25, 100, 400, 1500];

/// The same for a connection that stays in use. The first wait lets a quick statement end by itself.
/// All are long, because a needless request could cancel a later statement.
const RECOVERY_WAITS: [u64; 4] = [250, 5000, 5000, 5000];

impl Connection {
    /// Cancels the running statement. If the socket were only closed, it would run to its end and
    /// keep its locks.
    ///
    /// The server ignores a cancel request that arrives before the statement, so the request is
    /// repeated. A late one cannot hit another borrower, because this connection is never lent
    /// again.
    pub(super) async fn cancel(&self) {
        self.cancel_with(&CANCEL_WAITS).await;
    }

    async fn cancel_with(&self, waits: &[u64]) {
        let token = self.client.cancel_token();
        for wait in waits.iter().copied().map(Duration::from_millis) {
            let answer = timeout(wait, self.client.check_connection()).await;
            if matches!(answer, Ok(Ok(()))) {
                return;
            }
            // Best effort: a server that cannot be reached cannot be stopped.
            let request = self.cancel_sender.cancel(&token);
            let sent = timeout(Duration::from_secs(2), request).await;
            // If the socket has closed, no answer can confirm the cancel, so one request is all
            // that is sent.
            if self.client.is_closed() || !matches!(sent, Ok(Ok(()))) {
                return;
            }
        }
    }

    /// Stops the requests that went unanswered, and runs `rollback` to undo them. The connection
    /// can then finish its transaction, but is not lent again.
    pub async fn recover_with(&self, rollback: &str) -> Result<(), Error> {
        self.retire();
        self.cancel_with(&RECOVERY_WAITS).await;
        // The value proves that this is the answer to this request, so all earlier ones have ended.
        let sql = format!("{rollback}; SHOW transaction_isolation");
        let work = self.client.simple_query(&sql);
        let answer = self.request_within(self.statement_timeout, work).await?;
        if first_value(&answer).is_none() {
            let reason = "its answers no longer match its requests";
            return Err(Error::ConnectionLost(reason.to_owned()));
        }
        self.unanswered.store(0, SeqCst);
        Ok(())
    }
}
