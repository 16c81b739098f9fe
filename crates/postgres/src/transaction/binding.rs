//! Which transaction the current task has on each database.

use std::ptr;

use super::Transaction;
use crate::pool::Pool;

/// Identifies a pool by its address. The pool is borrowed for as long as the binding lasts, so no
/// other pool can get that address meanwhile.
pub(super) type PoolId = usize;

tokio::task_local! {
    static BINDINGS: Vec<(PoolId, Transaction)>;
}

pub(crate) fn current(pool: &Pool) -> Option<Transaction> {
    let found = BINDINGS.try_with(|bindings| {
        let (_, transaction) = bindings.iter().find(|(id, _)| *id == id_of(pool))?;
        Some(transaction.clone())
    });
    found.ok().flatten()
}

/// Runs `future` with `transaction`, or with none, on `pool`. Other databases keep theirs.
pub(super) fn bind<F: Future>(
    pool: &Pool,
    transaction: Option<&Transaction>,
    future: F,
) -> impl Future<Output = F::Output> {
    let mut bindings = BINDINGS.try_with(Vec::clone).unwrap_or_default();
    bindings.retain(|(id, _)| *id != id_of(pool));
    bindings.extend(transaction.map(|transaction| (id_of(pool), transaction.clone())));
    BINDINGS.scope(bindings, future)
}

pub(super) fn id_of(pool: &Pool) -> PoolId {
    ptr::from_ref(pool).addr()
}
