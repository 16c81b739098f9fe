//! A cursor, from which a row stream fetches its batches. Between them, the connection is free.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;
use tokio_postgres::Row;

use super::{Caller, Transaction};
use crate::error::{Doom, Error};
use crate::sql::{Request, RequestKind};

/// How long a fetch may go on in a scope that has failed. Stopping it ends its stream, which may be
/// meant to outlive that scope, so a quick one is left to finish.
const STOP_AFTER: Duration = Duration::from_millis(250);

pub(crate) struct Cursor {
    /// Shared with a fetch that is under way.
    open: Arc<OpenCursor>,
    timeout: Option<Duration>,
    caller: Caller,
}

/// Once this is dropped, the transaction's next statement closes the cursor, or else its end does.
struct OpenCursor {
    transaction: Transaction,
    name: String,
}

impl Cursor {
    pub async fn declare(transaction: Transaction, query: Request<'_>) -> Result<Self, Error> {
        let name = transaction.sender().next_cursor_name();
        let sql = format!("DECLARE {name} NO SCROLL CURSOR FOR {}", query.sql);
        transaction.send(&Request { sql: &sql, ..query }).await?;
        Ok(Self {
            open: Arc::new(OpenCursor { transaction, name }),
            timeout: query.timeout,
            caller: query.caller,
        })
    }

    /// Returns `count` rows, or fewer at the end. `current` is the reader's transaction, which may
    /// have entered or left a nested one since the declaration.
    pub async fn fetch(
        &self,
        current: Option<Transaction>,
        count: usize,
    ) -> Result<Vec<Row>, Error> {
        let transaction = current.filter(|current| current.is_same(&self.open.transaction));
        let transaction = transaction.unwrap_or_else(|| self.open.transaction.clone());
        let mut in_progress = transaction.with_state(|state| {
            let fetches = state.fetches.get_or_insert_with(|| watch::Sender::new(()));
            fetches.subscribe()
        })?;
        let (timeout, caller) = (self.timeout, self.caller);
        let sql = format!("FETCH {count} FROM {}", self.open.name);
        let (open, sender) = (Arc::clone(&self.open), transaction.clone());
        // A task of its own reads the answer. If the stream did, and its reader stopped polling it,
        // the unread rows would block every later request.
        let fetch = tokio::spawn(async move {
            let request = Request {
                has_fixed_columns: false,
                sql: &sql,
                params: &[],
                kind: RequestKind::Prepared { keep_rows: count },
                timeout,
                caller,
            };
            let reply = tokio::select! {
                biased;
                reply = sender.send_from_other_task(&request) => reply,
                Ok(()) = in_progress.changed() => Err(Error::Doomed(Doom::StatementDropped(caller))),
            };
            // If the stream is gone, its cursor is marked for closing before anybody goes on.
            drop(open);
            reply
        });
        match fetch.await {
            Ok(Ok(reply)) => Ok(reply.rows),
            Ok(Err(error)) => Err(transaction.find_cause(error).await),
            Err(error) => Err(Error::ConnectionLost(error.to_string())),
        }
    }
}

impl Drop for OpenCursor {
    fn drop(&mut self) {
        let name = std::mem::take(&mut self.name);
        self.transaction.sender().abandon_cursor(name);
    }
}

impl Transaction {
    /// Waits for the fetches that are under way in this scope, whether or not their streams do.
    pub(super) async fn wait_for_fetches(&self) {
        if let Ok(Some(fetches)) = self.with_state(|state| state.fetches.clone()) {
            fetches.closed().await;
        }
    }

    /// Has the slow fetches of this scope drop their statements, so that a rollback can cancel them.
    pub(super) async fn stop_fetches(&self) {
        if let Ok(Some(fetches)) = self.with_state(|state| state.fetches.clone())
            && timeout(STOP_AFTER, fetches.closed()).await.is_err()
        {
            fetches.send_replace(());
        }
    }
}
