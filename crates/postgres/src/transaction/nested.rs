//! A nested transaction: a savepoint, with a scope of its own for failures and hooks.

use super::binding::{bind, current};
use super::savepoints::RESERVED_PREFIX;
use super::sender::SavepointStep;
use super::state::State;
use super::timeouts::statement_timeout;
use super::{Caller, Transaction, lifecycle};
use crate::error::{Doom, Error};
use crate::pool::Pool;
use crate::transaction_options::TransactionOptions;

/// Runs `body` in a savepoint of the task's transaction on `pool`, or in a new transaction.
pub(crate) async fn run_nested<T, E: From<Error>>(
    pool: &Pool,
    caller: Caller,
    body: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let Some(outer) = current(pool) else {
        return lifecycle::run(pool, TransactionOptions::new(), caller, body).await;
    };
    let (participant, turn) = outer
        .enter_alone(Doom::NestedAbandoned(caller), statement_timeout(pool))
        .await?;
    // Bound after the turn, so that a drop dooms `outer` before another branch goes on.
    let participant = participant;
    let savepoint = Savepoint::new(&outer);
    if let Err(error) = savepoint.step(SavepointStep::Create).await {
        let error = outer.record_failure(participant, error);
        // A fetch may be waiting for the turn, and `find_cause` waits for fetches.
        drop(turn);
        return Err(outer.find_cause(error).await.into());
    }

    let outcome = bind(pool, Some(&savepoint.inner), body).await;
    let is_doomed = savepoint
        .inner
        .with_state(|state| state.rollback_reason().is_some());
    if outcome.is_err() || matches!(is_doomed, Ok(true)) {
        savepoint.inner.stop_fetches().await;
    }
    savepoint.inner.wait_for_fetches().await;
    let mut state = savepoint.end_scope();
    let ending = savepoint.close(&mut state, outcome.is_ok()).await;
    let error = match ending {
        Ending::Released => {
            participant.finish(None);
            outer.with_state(|outer| outer.hooks.append(&mut state.hooks))?;
            return outcome;
        }
        Ending::RolledBack(reason) => {
            participant.finish(None);
            reason
        }
        Ending::Uncontained(doom) => {
            participant.finish(Some(doom.clone()));
            Some(state.doomed_by(doom))
        }
    };
    match error {
        Some(error) => outcome.and(Err(error.into())),
        None => outcome,
    }
}

enum Ending {
    Released,
    /// With the reason, unless that is the body's own error.
    RolledBack(Option<Error>),
    /// The failure dooms the outer transaction too.
    Uncontained(Doom),
}

struct Savepoint<'a> {
    outer: &'a Transaction,
    inner: Transaction,
    /// It differs at each level, so that a rollback cannot stop at an abandoned inner savepoint.
    name: String,
}

impl<'a> Savepoint<'a> {
    fn new(outer: &'a Transaction) -> Self {
        let inner = outer.nested();
        let name = format!("{RESERVED_PREFIX}{}", inner.scope.level);
        Self { outer, inner, name }
    }

    async fn step(&self, step: SavepointStep) -> Result<(), Error> {
        self.outer.with_state(|_| ())?;
        let command = self.outer.sender().savepoint(step, &self.name);
        self.outer.as_statement(command).await
    }

    /// Makes further work in the body fail, and passes on what the savepoint cannot contain.
    fn end_scope(&self) -> State {
        let state = self.inner.end_scope();
        let _ = self.outer.with_state(|outer| outer.inherit(&state));
        state
    }

    /// Releases the savepoint if all went well, and otherwise rolls back to it.
    /// `state` is borrowed mutably only because hooks are not `Sync`, and the future must be `Send`.
    async fn close(&self, state: &mut State, is_ok: bool) -> Ending {
        if let Some(conflict) = &state.conflict {
            return Ending::Uncontained(conflict.clone());
        }
        if state.participants > 0 {
            return Ending::Uncontained(Doom::Unfinished);
        }
        let failure = || state.failure.clone().map(Error::Doomed);
        let mut reason = state.rollback_reason().or_else(failure);
        if is_ok && reason.is_none() {
            match self.step(SavepointStep::Release).await {
                Ok(()) => return Ending::Released,
                Err(error) if error.is_unanswered() => return Ending::Uncontained(error.to_doom()),
                Err(error) => reason = Some(error),
            }
        }
        match self.step(SavepointStep::RollBack).await {
            Ok(()) => Ending::RolledBack(reason),
            Err(error) => Ending::Uncontained(error.to_doom()),
        }
    }
}

impl Drop for Savepoint<'_> {
    fn drop(&mut self) {
        self.end_scope();
    }
}
