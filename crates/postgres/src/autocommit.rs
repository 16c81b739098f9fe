//! A statement outside any transaction, on a lease of its own.

use crate::{
    Error,
    pool::{Opening, Pool},
    sql::{Effects, Kind, Reply, Request},
};

pub(crate) async fn send(pool: &Pool, request: &Request<'_>) -> Result<Reply, Error> {
    let effects = Effects::of(request.sql);
    if effects.controls_transaction && request.kind != Kind::Batch {
        return Err(Error::TransactionControl);
    }
    let lease = pool.lease(request.caller, Opening::Ping).await?;
    let connection = lease.connection();

    let mut outcome = connection.send(request, effects).await;
    if outcome.as_ref().is_err_and(is_stale_plan) && request.kind != Kind::Batch {
        outcome = connection.send(request, effects).await;
    }
    let outcome = outcome.map_err(Error::of_commit);
    if !connection.is_usable() {
        return outcome;
    }

    if request.kind == Kind::Batch {
        match connection.is_in_transaction().await {
            Ok(false) => {}
            Ok(true) => {
                lease.roll_back().await;
                return outcome.and(Err(Error::TransactionControl));
            }
            // Only a script with a BEGIN can have succeeded without committing.
            Err(error) if effects.controls_transaction => {
                return outcome.and(Err(error.of_commit()));
            }
            Err(_) => return outcome,
        }
    }
    lease.release().await;
    outcome
}

/// A table changed under a cached statement. Nothing took effect, and the cache has dropped it.
fn is_stale_plan(error: &Error) -> bool {
    let routine = error.as_db_error().and_then(|server| server.routine());
    routine == Some("RevalidateCachedQuery")
}
