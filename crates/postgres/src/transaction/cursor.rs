//! A cursor, from which a row stream fetches its batches. Between them, the connection is free.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio_postgres::Row;

use super::{Caller, Transaction};
use crate::error::Error;
use crate::sql::{Request, RequestKind};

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
        let in_progress = transaction.with_state(|state| {
            let fetches = state.fetches.get_or_insert_with(|| watch::Sender::new(()));
            fetches.subscribe()
        })?;
        let (timeout, caller) = (self.timeout, self.caller);
        let sql = format!("FETCH {count} FROM {}", self.open.name);
        let open = Arc::clone(&self.open);
        // A task of its own reads the answer. If the stream did, and its reader stopped polling it,
        // the unread rows would block every later request.
        let fetch = tokio::spawn(async move {
            let _held = (open, in_progress);
            let request = Request {
                has_fixed_columns: false,
                sql: &sql,
                params: &[],
                kind: RequestKind::Prepared { keep_rows: count },
                timeout,
                caller,
            };
            transaction.send_from_other_task(&request).await
        });
        let reply = fetch.await;
        Ok(reply
            .map_err(|error| Error::ConnectionLost(error.to_string()))??
            .rows)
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
}
