//! Runs a transaction again after a serialization failure or a deadlock.

use tokio::time::sleep;

use super::Caller;
use super::lifecycle::attempt;
use crate::error::Error;
use crate::pool::Pool;
use crate::transaction_options::RetryOptions;

pub(crate) async fn run_with_retry<T, E: From<Error>, F: Future<Output = Result<T, E>>>(
    pool: &Pool,
    options: RetryOptions,
    caller: Caller,
    mut body: impl FnMut() -> F,
) -> Result<T, E> {
    let mut retries = 0;
    loop {
        let mut may_retry = false;
        // Called inside the transaction, so that what it does before its future belongs there too.
        let body = Box::pin(async { body().await });
        match attempt(pool, options.transaction, caller, body, &mut may_retry).await {
            Err(_) if may_retry && retries < options.retries => {}
            outcome => return outcome,
        }
        let delay = options.delay(retries);
        tracing::debug!("the transaction at {caller} met a conflict, and runs again in {delay:?}");
        sleep(delay).await;
        retries += 1;
    }
}
