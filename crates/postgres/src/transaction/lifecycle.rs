//! From BEGIN to the last hook.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio_postgres::error::SqlState;

use super::binding::{bind, current};
use super::timeouts::{statement_timeout, with_deadline};
use super::{Caller, Transaction};
use crate::error::{Doom, Error};
use crate::pool::{FirstRequest, Lease, Pool};
use crate::transaction_options::TransactionOptions;

/// Runs `body` in the task's transaction on `pool`, or in a new one.
pub(crate) async fn run<T, E: From<Error>>(
    pool: &Pool,
    options: TransactionOptions,
    caller: Caller,
    body: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    attempt(pool, options, caller, body, &mut false).await
}

/// Like [`run`]. Sets `may_retry` if the transaction was an outermost one that met a conflict and
/// certainly did not commit.
pub(super) async fn attempt<T, E: From<Error>>(
    pool: &Pool,
    options: TransactionOptions,
    caller: Caller,
    body: impl Future<Output = Result<T, E>>,
    may_retry: &mut bool,
) -> Result<T, E> {
    match current(pool).filter(|_| !options.independent) {
        Some(outer) => run_joined(pool, &outer, options, caller, body).await,
        None => run_outermost(pool, options, caller, body, may_retry).await,
    }
}

/// Runs `body` inside `outer`. It commits nothing, and a failure dooms `outer`.
async fn run_joined<T, E: From<Error>>(
    pool: &Pool,
    outer: &Transaction,
    wanted: TransactionOptions,
    caller: Caller,
    body: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let current = outer.options();
    if wanted.is_stricter_than(current) {
        return Err(Error::StricterThanOuter { wanted, current }.into());
    }
    let participant = outer.enter(Doom::JoinedAbandoned(caller), false)?;
    // Bound again, so that a body that outlives the outer one fails rather than autocommits.
    let body = with_deadline(pool, wanted.timeout, body);
    let outcome = bind(pool, Some(&outer.joined()), body).await;
    participant.finish(outcome.is_err().then_some(Doom::JoinedFailed(caller)));
    let value = outcome?;
    if outer.is_open() {
        Ok(value)
    } else {
        Err(Error::TransactionEnded.into())
    }
}

/// Takes a lease, runs `body` between `BEGIN` and `COMMIT`, and then runs the hooks.
async fn run_outermost<T, E: From<Error>>(
    pool: &Pool,
    options: TransactionOptions,
    caller: Caller,
    body: impl Future<Output = Result<T, E>>,
    may_retry: &mut bool,
) -> Result<T, E> {
    let begin = options.begin_sql();
    let mut lease = pool.lease(caller, FirstRequest::Begin(&begin)).await?;
    let transaction = Transaction::new(Arc::clone(lease.connection()), options);
    let transaction = EndOnDrop(transaction);

    let body = with_deadline(pool, options.timeout, async {
        let value = transaction.0.run_body(body).await?;
        transaction.0.wait_for_fetches().await;
        Ok(value)
    });
    let outcome = bind(pool, Some(&transaction.0), body).await;
    let state = transaction.0.end();
    *may_retry = state.conflict.is_some();
    if state.participants > 0 {
        // A statement or a joined transaction has outlived the body, and could still use this
        // connection. Returning without a reset closes it, which also rolls back.
        return outcome.and(Err(state.doomed_by(Doom::Unfinished).into()));
    }
    if outcome.is_err() {
        lease.roll_back().await;
        return outcome;
    }
    if let Some(rollback_reason) = state.rollback_reason() {
        lease.roll_back().await;
        return Err(rollback_reason.into());
    }
    // A shorter timeout would only turn a slow commit into an unknown outcome.
    let longer = statement_timeout(pool)
        .or(options.timeout)
        .unwrap_or_default();
    let limit = longer.max(lease.connection().statement_timeout);
    let committed = commit(lease, state.failure, state.may_have_ended, limit, caller).await;
    *may_retry = committed.as_ref().is_err_and(Error::is_conflict);
    committed?;

    for hook in state.hooks {
        let hook = AssertUnwindSafe(bind(pool, None, hook));
        if hook.catch_unwind().await.is_err() {
            tracing::error!("a hook panicked after the transaction at {caller} had committed");
        }
    }
    outcome
}

async fn commit(
    mut lease: Lease<'_>,
    failure: Option<Doom>,
    may_have_ended: bool,
    limit: Duration,
    caller: Caller,
) -> Result<(), Error> {
    if !lease.connection().is_usable() {
        let when = "it closed before COMMIT, so the transaction is rolled back";
        return Err(Error::ConnectionLost(when.to_owned()));
    }
    // A bare COMMIT reports success even if the transaction was aborted or has already ended.
    // SAVEPOINT fails in both cases, and costs no extra round trip.
    let sql = if may_have_ended {
        "SAVEPOINT task_postgres; COMMIT"
    } else {
        "COMMIT"
    };
    let connection = Arc::clone(lease.connection());
    let commit = async {
        let mut warning = WarnOnDrop(Some(caller));
        let outcome = connection.command_within(limit, sql).await;
        warning.0 = None;
        outcome
    };
    let Err(error) = lease.finish_with(commit).await else {
        return Ok(());
    };
    Err(match (error.code(), failure) {
        (Some(&SqlState::IN_FAILED_SQL_TRANSACTION), Some(failure)) => Error::Doomed(failure),
        (Some(&SqlState::NO_ACTIVE_SQL_TRANSACTION), _) => {
            Error::CommitUnknown(Box::new(Error::TransactionControl))
        }
        _ => error.into_commit_error(),
    })
}

/// Ends the transaction on a panic or a drop too.
struct EndOnDrop(Transaction);

impl Drop for EndOnDrop {
    fn drop(&mut self) {
        self.0.end();
    }
}

/// Logs a warning if the future is dropped during COMMIT, as no error can be returned then.
struct WarnOnDrop(Option<Caller>);

impl Drop for WarnOnDrop {
    fn drop(&mut self) {
        if let Some(caller) = self.0 {
            tracing::warn!(
                "the transaction at {caller} was dropped during COMMIT: outcome unknown"
            );
        }
    }
}
