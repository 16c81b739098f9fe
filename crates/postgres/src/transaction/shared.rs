use std::{
    mem,
    panic::Location,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use futures_util::future::BoxFuture;

use crate::{
    Doom, Error, SqlState, TransactionOptions,
    pool::Connection,
    sql::{Effects, Kind, Reply, Request},
};

/// An open transaction, as its statements, `join!` branches and joined transactions share it.
pub(crate) struct Transaction {
    pub(super) options: TransactionOptions,
    connection: Arc<Connection>,
    /// `None` once the body has ended: the connection may then be somebody else's.
    state: Mutex<Option<State>>,
}

#[derive(Default)]
pub(super) struct State {
    /// Statements and joined transactions that are under way.
    pub participants: usize,
    pub rollback_only: Option<&'static Location<'static>>,
    pub doom: Option<Doom>,
    /// A statement went unanswered, and any other would only queue behind it.
    is_stuck: bool,
    /// The latest failed statement. It dooms nothing, as `ROLLBACK TO` may have repaired it.
    pub failure: Option<Doom>,
    pub ran_script: bool,
    pub hooks: Vec<BoxFuture<'static, ()>>,
}

/// A statement or a joined transaction. Unless it finishes, it dooms the transaction.
pub(super) struct Participant<'a> {
    transaction: &'a Transaction,
    doom: Option<Doom>,
    is_statement: bool,
}

impl Transaction {
    pub(super) fn new(connection: Arc<Connection>, options: TransactionOptions) -> Self {
        Self {
            options,
            connection,
            state: Mutex::new(Some(State::default())),
        }
    }

    pub fn is_open(&self) -> bool {
        self.lock().is_some()
    }

    pub fn set_rollback_only(&self, caller: &'static Location<'static>) -> Result<(), Error> {
        self.with_state(|state| state.rollback_only = state.rollback_only.or(Some(caller)))
    }

    pub fn after_commit(&self, hook: BoxFuture<'static, ()>) -> Result<(), Error> {
        self.with_state(|state| state.hooks.push(hook))
    }

    pub async fn send(&self, request: &Request<'_>) -> Result<Reply, Error> {
        let effects = Effects::of(request.sql);
        self.with_state(|state| state.admit(request, effects))??;
        let statement = self.enter(Doom::StatementDropped(request.caller), true)?;
        let error = match self.connection.send(request, effects).await {
            Ok(reply) => {
                statement.finish(None);
                return self.with_state(|_| reply);
            }
            Err(error) => error,
        };
        let is_aftermath = error.code() == Some(&SqlState::IN_FAILED_SQL_TRANSACTION);
        // Recorded while the statement still counts as under way, so that no commit slips between.
        // A value that the client refused never reached the server, so it aborted nothing.
        if error.code().is_some() && !is_aftermath {
            self.with_state(|state| state.failure = Some(error.as_doom()))?;
        }
        statement.finish(error.is_unanswered().then(|| error.as_doom()));

        if is_aftermath {
            // Report the real cause. A `join!` branch may have it in hand, and not been polled yet.
            tokio::task::yield_now().await;
            let cause = self.with_state(|state| state.failure.clone())?;
            return Err(cause.map_or(error, Error::Doomed));
        }
        self.with_state(|_| Err(error))?
    }

    pub(super) fn enter(
        &self,
        if_dropped: Doom,
        is_statement: bool,
    ) -> Result<Participant<'_>, Error> {
        self.with_state(|state| state.participants += 1)?;
        Ok(Participant {
            transaction: self,
            doom: Some(if_dropped),
            is_statement,
        })
    }

    /// Shuts out all further work, and hands over what decides between commit and rollback.
    pub(super) fn end(&self) -> State {
        mem::take(&mut *self.lock()).unwrap_or_default()
    }

    fn with_state<T>(&self, change: impl FnOnce(&mut State) -> T) -> Result<T, Error> {
        match &mut *self.lock() {
            Some(state) => Ok(change(state)),
            None => Err(Error::TransactionEnded),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Option<State>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn admit(&mut self, request: &Request<'_>, effects: Effects) -> Result<(), Error> {
        if effects.controls_transaction {
            self.doom.get_or_insert(Error::TransactionControl.as_doom());
            return Err(Error::TransactionControl);
        }
        self.ran_script |= request.kind == Kind::Batch;
        match &self.doom {
            Some(doom) if self.is_stuck => Err(Error::Doomed(doom.clone())),
            _ => Ok(()),
        }
    }
}

impl Participant<'_> {
    pub fn finish(mut self, doom: Option<Doom>) {
        self.doom = doom;
    }
}

impl Drop for Participant<'_> {
    fn drop(&mut self) {
        if let Some(state) = &mut *self.transaction.lock() {
            state.participants -= 1;
            if let Some(doom) = self.doom.take() {
                state.is_stuck |= self.is_statement;
                state.doom.get_or_insert(doom);
            }
        }
    }
}
