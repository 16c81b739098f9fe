//! A statement outside any transaction, on a lease of its own.

use std::sync::Arc;

use futures_util::future::join;

use crate::error::Error;
use crate::pool::{Connection, FirstRequest, Lease, Pool, Restart};
use crate::sql::{Effects, Reply, Request, RequestKind};

pub(super) async fn send(pool: &Pool, request: &Request<'_>) -> Result<Reply, Error> {
    let lease = pool.lease(request.caller, FirstRequest::Ping).await?;
    let connection = lease.connection();
    let effects = Effects::of(request.sql, connection.has_standard_strings());
    let is_control = effects.controls_transaction && request.kind != RequestKind::Batch;
    let refusal = effects.unsupported.map(Error::Unsupported);
    if let Some(refusal) = refusal.or(is_control.then_some(Error::TransactionControl)) {
        return give_up(lease, refusal).await;
    }
    connection.note_effects(&effects);
    match request.kind {
        RequestKind::Batch => script(lease, request, &effects)
            .await
            .map(|()| Reply::default()),
        RequestKind::Prepared { keep_rows } => statement(lease, request, &effects, keep_rows).await,
    }
}

async fn statement(
    mut lease: Lease<'_>,
    request: &Request<'_>,
    effects: &Effects,
    keep_rows: usize,
) -> Result<Reply, Error> {
    let connection = Arc::clone(lease.connection());
    let schemas = Some(connection.initial_schemas.as_str());
    // A statement that fails leaves the cache, so there are two rounds at most.
    loop {
        let prepared = connection.prepare(request, effects.class, schemas, Restart::Possible);
        let prepared = match prepared.await {
            Ok(prepared) => prepared,
            Err(error) => return give_up(lease, error).await,
        };
        let run = connection.run(&prepared, request, keep_rows);
        let outcome = if needs_transaction(&connection, effects) {
            in_transaction(&mut lease, request, run).await
        } else {
            lease.finish_with(run).await
        };
        match outcome {
            Ok(reply) => return Ok(reply),
            Err(failure) if failure.is_stale => lease.resume(),
            Err(failure) => return Err(failure.error.into_commit_error()),
        }
    }
}

async fn script(
    mut lease: Lease<'_>,
    request: &Request<'_>,
    effects: &Effects,
) -> Result<(), Error> {
    let connection = Arc::clone(lease.connection());
    let mut completed = 0;
    let run = connection.run_script(request, &mut completed);
    if needs_transaction(&connection, effects) {
        return in_transaction(&mut lease, request, run)
            .await
            .map_err(Error::into_commit_error);
    }
    let limit = connection.limit(request.timeout);
    let both = join(run, connection.roll_back_if_open(limit));
    let (outcome, was_open) = lease.finish_with(both).await;
    outcome.map_err(Error::into_commit_error)?;
    match was_open {
        Ok(true) => Err(Error::TransactionControl),
        // Only a script with a BEGIN can have succeeded without committing.
        Err(error) if effects.controls_transaction => Err(Error::CommitUnknown(Box::new(error))),
        _ => Ok(()),
    }
}

/// Whether to wrap the request in a transaction. A large request can reach a pooler well before the
/// reset that follows it, and in between the pooler could give the session to another client. It
/// never does that while a transaction is open.
fn needs_transaction(connection: &Connection, effects: &Effects) -> bool {
    connection.is_behind_pooler() && effects.fits_transaction
}

/// `BEGIN` can be pipelined here: if it failed, `run` would commit on its own, as it is meant to.
async fn in_transaction<T, E: From<Error>>(
    lease: &mut Lease<'_>,
    request: &Request<'_>,
    run: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let connection = Arc::clone(lease.connection());
    let (_, outcome) = connection.pipeline(connection.command("BEGIN"), run).await;
    if outcome.is_ok() {
        let limit = connection
            .limit(request.timeout)
            .max(connection.statement_timeout);
        lease
            .finish_with(connection.command_within(limit, "COMMIT"))
            .await?;
    } else {
        lease.roll_back().await;
    }
    outcome
}

/// Fails with `error` before any statement has run, and returns the connection to the pool.
async fn give_up(mut lease: Lease<'_>, error: Error) -> Result<Reply, Error> {
    if lease.connection().is_usable() {
        lease.finish_with(async {}).await;
    }
    Err(error)
}
