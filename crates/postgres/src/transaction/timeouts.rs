//! Timeouts that replace the pool's, for the statements of one future or for one transaction.

use std::time::Duration;

use tokio::time::sleep;

use super::binding::{PoolId, id_of};
use crate::error::Error;
use crate::pool::Pool;

tokio::task_local! {
    /// Innermost last.
    static STATEMENT_TIMEOUTS: Vec<(PoolId, Duration)>;
}

/// What replaces the pool's statement timeout for the caller, if anything does.
pub(crate) fn statement_timeout(pool: &Pool) -> Option<Duration> {
    let found = STATEMENT_TIMEOUTS.try_with(|timeouts| {
        let (_, limit) = timeouts.iter().rfind(|(id, _)| *id == id_of(pool))?;
        Some(*limit)
    });
    found.ok().flatten()
}

pub(crate) async fn with_statement_timeout<T, E: From<Error>>(
    pool: &Pool,
    limit: Duration,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    refuse_zero(limit)?;
    let mut timeouts = STATEMENT_TIMEOUTS.try_with(Vec::clone).unwrap_or_default();
    timeouts.push((id_of(pool), limit));
    STATEMENT_TIMEOUTS.scope(timeouts, work).await
}

/// Runs a transaction's body, and drops it once `limit` has passed.
pub(super) async fn with_deadline<T, E: From<Error>>(
    pool: &Pool,
    limit: Option<Duration>,
    body: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let Some(limit) = limit else {
        return body.await;
    };
    refuse_zero(limit)?;
    // The deadline comes first for every statement, so the pool's timeout gives way. A finite one
    // remains for a stream that is opened in the body and read after it.
    let each = statement_timeout(pool).unwrap_or(limit.saturating_mul(2));
    Box::pin(async {
        tokio::select! {
            biased;
            () = sleep(limit) => Err(Error::TransactionTimedOut(limit).into()),
            outcome = with_statement_timeout(pool, each, body) => outcome,
        }
    })
    .await
}

/// In JDBC, zero means no limit. Here it would send a statement and give up on it at once.
fn refuse_zero(limit: Duration) -> Result<(), Error> {
    if limit.is_zero() {
        return Err(Error::ZeroTimeout);
    }
    Ok(())
}
