//! The handle through which a body's statements and hooks reach their transaction.

use std::future::poll_fn;
use std::mem;
use std::panic::Location;
use std::pin::pin;
use std::sync::{Arc, Mutex, OnceLock};

use tokio_postgres::error::SqlState;

use super::interleaving::InterleavingDetector;
use super::sender::StatementSender;
use super::state::{Hook, State};
use crate::error::{Doom, Error};
use crate::pool::Connection;
use crate::sql::{Effects, Reply, Request, RequestKind};
use crate::sync::lock;
use crate::transaction_options::TransactionOptions;

/// An open transaction, as one body sees it: the outermost, or one that has joined.
#[derive(Clone)]
pub(crate) struct Transaction {
    shared: Arc<Shared>,
    /// How many joined transactions lie between the outermost body and this one.
    depth: usize,
}

/// What a transaction's statements, `join!` branches and joined transactions share.
struct Shared {
    options: TransactionOptions,
    sender: StatementSender,
    /// Created at the first savepoint. Without one, interleaved branches can do each other no harm.
    interleaving: OnceLock<Arc<InterleavingDetector>>,
    /// `None` once the body has ended: the connection may then be somebody else's.
    state: Mutex<Option<State>>,
}

/// A statement or a joined transaction in progress. If it is dropped without
/// [`Participant::finish`], it dooms the transaction.
pub(super) struct Participant<'a> {
    shared: &'a Shared,
    doom: Option<Doom>,
    is_statement: bool,
}

impl Transaction {
    pub(super) fn new(connection: Arc<Connection>, options: TransactionOptions) -> Self {
        let shared = Arc::new(Shared {
            options,
            sender: StatementSender::new(connection, options),
            interleaving: OnceLock::new(),
            state: Mutex::new(Some(State::default())),
        });
        Self { shared, depth: 0 }
    }

    /// The same transaction, for a body that joins it from here.
    pub(super) fn joined(&self) -> Self {
        Self {
            shared: Arc::clone(&self.shared),
            depth: self.depth + 1,
        }
    }

    pub(super) fn options(&self) -> TransactionOptions {
        self.shared.options
    }

    pub fn is_open(&self) -> bool {
        lock(&self.shared.state).is_some()
    }

    pub fn set_rollback_only(&self, caller: &'static Location<'static>) -> Result<(), Error> {
        self.with_state(|state| state.rollback_only = state.rollback_only.or(Some(caller)))
    }

    /// Polls the outermost body, through the interleaving detector once there is one.
    pub(super) async fn run_body<F: Future>(&self, body: F) -> F::Output {
        let mut body = pin!(body);
        poll_fn(|cx| match self.shared.interleaving.get() {
            Some(interleaving) => interleaving.poll_body(body.as_mut(), cx),
            None => body.as_mut().poll(cx),
        })
        .await
    }

    /// Counts an overlap if the work that starts now may belong to another branch than the last.
    fn note_interleaving(&self) -> Result<(), Error> {
        match self.shared.interleaving.get() {
            Some(interleaving) if interleaving.begin_work() => {
                self.with_state(|state| state.overlaps += 1)
            }
            _ => Ok(()),
        }
    }

    pub fn after_commit(&self, hook: Hook) -> Result<(), Error> {
        self.note_interleaving()?;
        self.with_state(|state| {
            state.note_work(self.depth);
            state.hooks.push(hook);
        })
    }

    /// Runs one request in the transaction, and records what it means for the commit.
    pub async fn send(&self, request: &Request<'_>) -> Result<Reply, Error> {
        let sender = &self.shared.sender;
        let standard_strings = sender.connection.has_standard_strings();
        self.note_interleaving()?;
        let (effects, overlaps) = self.check_sql(request, standard_strings)?;
        if !effects.savepoints.is_empty() {
            self.shared
                .interleaving
                .get_or_init(InterleavingDetector::new);
        }
        let statement = self.enter(Doom::StatementDropped(request.caller), true)?;
        let mut completed = 0;
        let mut outcome = {
            let mut send = pin!(sender.send(request, &effects, &mut completed));
            poll_fn(|cx| match self.shared.interleaving.get() {
                Some(interleaving) => interleaving.poll_statement(send.as_mut(), cx),
                None => send.as_mut().poll(cx),
            })
            .await
        };

        for (_, command) in effects
            .savepoints
            .iter()
            .filter(|(index, _)| *index < completed)
        {
            // The hooks are dropped outside the lock, as their destructors are the caller's code.
            let undone =
                self.with_state(|state| state.apply_savepoint(command, overlaps, request.caller))?;
            if let Err(doom) = undone {
                outcome = outcome.and(Err(Error::Doomed(doom)));
            }
        }
        let error = match outcome {
            Ok(reply) => {
                statement.finish(None);
                return self.with_state(|_| reply);
            }
            Err(error) => error,
        };
        let was_already_aborted = error.code() == Some(&SqlState::IN_FAILED_SQL_TRANSACTION);
        // Record the failure before the statement finishes, so that the commit cannot miss it. An
        // error with no code is a value that the client refused: it was never sent, and aborted
        // nothing.
        if error.code().is_some() {
            self.with_state(|state| {
                if !was_already_aborted {
                    state.failure = Some(error.to_doom());
                }
                state.may_have_ended = true;
            })?;
        }
        statement.finish(error.is_unanswered().then(|| error.to_doom()));

        if was_already_aborted {
            // This error only says that an earlier statement failed, so report that failure
            // instead. Yield first: it may belong to another branch, which has not been polled
            // since.
            tokio::task::yield_now().await;
            let cause = self.with_state(|state| state.failure.clone())?;
            return Err(cause.map_or(error, Error::Doomed));
        }
        self.with_state(|_| Err(error))?
    }

    /// Reads the request's SQL, and refuses what may not be sent. Also returns the current count of
    /// overlaps, which a savepoint in this request will remember.
    fn check_sql(
        &self,
        request: &Request<'_>,
        standard_strings: bool,
    ) -> Result<(Effects, u64), Error> {
        let effects = Effects::of(request.sql, standard_strings);
        self.with_state(|state| {
            // Another branch, or a failure, may be changing `standard_conforming_strings`, which
            // decides where a quoted string ends. Then the script must be free of COMMIT either
            // way.
            let is_unsure = state.participants > self.depth || state.failure.is_some();
            let might_control = is_unsure
                && request.kind == RequestKind::Batch
                && Effects::of(request.sql, !standard_strings).controls_transaction;
            if effects.controls_transaction || might_control {
                state
                    .doom
                    .get_or_insert(Error::TransactionControl.to_doom());
                return Err(Error::TransactionControl);
            }
            if let Some(reason) = effects.unsupported {
                return Err(Error::Unsupported(reason));
            }
            state.may_have_ended |= request.kind == RequestKind::Batch;
            match &state.doom {
                Some(doom) if state.is_stuck => Err(state.doomed_by(doom.clone())),
                _ => Ok((effects, state.overlaps)),
            }
        })?
    }

    /// Registers a statement or a joined transaction as in progress.
    pub(super) fn enter(
        &self,
        if_dropped: Doom,
        is_statement: bool,
    ) -> Result<Participant<'_>, Error> {
        self.with_state(|state| {
            state.note_work(self.depth);
            state.participants += 1;
        })?;
        Ok(Participant {
            shared: &self.shared,
            doom: Some(if_dropped),
            is_statement,
        })
    }

    /// Makes all further work fail, and returns the state that decides between commit and rollback.
    pub(super) fn end(&self) -> State {
        self.shared.sender.end();
        mem::take(&mut *lock(&self.shared.state)).unwrap_or_default()
    }

    fn with_state<T>(&self, change: impl FnOnce(&mut State) -> T) -> Result<T, Error> {
        match &mut *lock(&self.shared.state) {
            Some(state) => Ok(change(state)),
            None => Err(Error::TransactionEnded),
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
        if let Some(state) = &mut *lock(&self.shared.state) {
            state.participants -= 1;
            if let Some(doom) = self.doom.take() {
                state.is_stuck |= self.is_statement;
                state.doom.get_or_insert(doom);
            }
        }
    }
}
