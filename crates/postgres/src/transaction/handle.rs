//! The handle through which a body's statements and hooks reach their transaction.

use std::future::poll_fn;
use std::panic::Location;
use std::pin::pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};

use tokio_postgres::error::SqlState;

use super::interleaving::InterleavingDetector;
use super::scope::{Participant, Scope};
use super::sender::StatementSender;
use super::state::{Hook, State};
use crate::error::{Doom, Error};
use crate::pool::Connection;
use crate::sql::{Effects, Reply, Request, RequestKind};
use crate::sync::lock;
use crate::transaction_options::TransactionOptions;

/// An open transaction, as one body sees it: the outermost, a nested one, or one that has joined.
#[derive(Clone)]
pub(crate) struct Transaction {
    shared: Arc<Shared>,
    pub(super) scope: Arc<Scope>,
    /// How many joined transactions lie between the scope's body and this one.
    depth: usize,
}

/// What all the scopes of a transaction share.
struct Shared {
    options: TransactionOptions,
    sender: StatementSender,
    /// Created at the first hand-written savepoint. Without one, interleaved branches can do each
    /// other no harm.
    interleaving: OnceLock<Arc<InterleavingDetector>>,
    has_ended: AtomicBool,
}

impl Transaction {
    pub(super) fn new(connection: Arc<Connection>, options: TransactionOptions) -> Self {
        let shared = Arc::new(Shared {
            options,
            sender: StatementSender::new(connection, options),
            interleaving: OnceLock::new(),
            has_ended: AtomicBool::new(false),
        });
        Self {
            shared,
            scope: Scope::new(0),
            depth: 0,
        }
    }

    /// The same transaction, for a body that joins it from here.
    pub(super) fn joined(&self) -> Self {
        Self {
            depth: self.depth + 1,
            ..self.clone()
        }
    }

    /// The same transaction with a new scope, for a body that is nested here.
    pub(super) fn nested(&self) -> Self {
        Self {
            shared: Arc::clone(&self.shared),
            scope: Scope::new(self.scope.level + 1),
            depth: 0,
        }
    }

    /// Whether both belong to one outermost transaction.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
    }

    pub(super) fn sender(&self) -> &StatementSender {
        &self.shared.sender
    }

    pub(super) fn options(&self) -> TransactionOptions {
        self.shared.options
    }

    pub fn is_open(&self) -> bool {
        self.with_state(|_| ()).is_ok()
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

    /// Awaits a request, so that the interleaving detector does not take it for some other wait.
    pub(super) async fn as_statement<F: Future>(&self, request: F) -> F::Output {
        let mut request = pin!(request);
        poll_fn(|cx| match self.shared.interleaving.get() {
            Some(interleaving) => interleaving.poll_statement(request.as_mut(), cx),
            None => request.as_mut().poll(cx),
        })
        .await
    }

    /// Counts an overlap if the work that starts now may belong to another branch than the last.
    pub(super) fn note_interleaving(&self) -> Result<(), Error> {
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

    pub fn notify_after_commit(&self, statement: String) -> Result<(), Error> {
        self.with_state(|_| self.shared.sender.connection.notify_with_reset(statement))
    }

    /// Runs one request in the transaction, and records what it means for the commit.
    pub async fn send(&self, request: &Request<'_>) -> Result<Reply, Error> {
        self.note_interleaving()?;
        let mut send = pin!(self.send_from_other_task(request));
        match self.as_statement(send.as_mut()).await {
            Ok(reply) => Ok(reply),
            Err(error) => Err(self.find_cause(error).await),
        }
    }

    /// Like [`send`](Self::send), but unseen by the interleaving detector, which watches one task.
    /// The body's task passes an error to [`find_cause`](Self::find_cause).
    pub(super) async fn send_from_other_task(&self, request: &Request<'_>) -> Result<Reply, Error> {
        let _turn = self.shared_turn(request.timeout).await?;
        let sender = &self.shared.sender;
        let standard_strings = sender.connection.has_standard_strings();
        let (effects, overlaps) = self.check_sql(request, standard_strings)?;
        if !effects.savepoints.is_empty() {
            self.shared
                .interleaving
                .get_or_init(InterleavingDetector::new);
        }
        let statement = self.enter(Doom::StatementDropped(request.caller), true)?;
        let mut completed = 0;
        let mut outcome = sender.send(request, &effects, &mut completed).await;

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
        match outcome {
            Ok(reply) => {
                statement.finish(None);
                self.with_state(|_| reply)
            }
            Err(error) => Err(self.record_failure(statement, error)),
        }
    }

    /// Replaces an error that only says that the transaction is aborted with the failure that
    /// aborted it, by which a retry is decided. That may not have been recorded yet: it can belong to
    /// a branch that has not been polled since, or to a fetch on another thread.
    pub(super) async fn find_cause(&self, error: Error) -> Error {
        if !is_aborted(&error) {
            return error;
        }
        let others = async {
            tokio::task::yield_now().await;
            self.wait_for_fetches().await;
        };
        // Boxed to keep the future of every statement small.
        Box::pin(self.as_statement(others)).await;
        let cause = self.with_state(|state| state.note_failure(error));
        cause.unwrap_or_else(|ended| ended)
    }

    /// Finishes a statement that failed, and returns the error for [`find_cause`](Self::find_cause).
    pub(super) fn record_failure(&self, statement: Participant, error: Error) -> Error {
        if is_aborted(&error) {
            let _ = self.with_state(|state| state.may_have_ended = true);
            statement.finish(None);
            return error;
        }
        // Record the failure before the statement finishes, so that the commit cannot miss it.
        let doom = error.is_unanswered().then(|| error.to_doom());
        let error = self.with_state(|state| state.note_failure(error));
        statement.finish(doom);
        error.unwrap_or_else(|ended| ended)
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
            if self.scope.level > 0 {
                state.savepoints.check_nested(&effects.savepoints)?;
            }
            state.may_have_ended |= request.kind == RequestKind::Batch;
            state.check_not_stuck()?;
            Ok((effects, state.overlaps))
        })?
    }

    /// Registers a statement, a `COPY`, or a joined or nested transaction as in progress.
    pub(super) fn enter(
        &self,
        if_dropped: Doom,
        sends_requests: bool,
    ) -> Result<Participant, Error> {
        self.with_state(|state| {
            state.note_work(self.depth);
            state.participants += 1;
        })?;
        Ok(Participant::new(&self.scope, if_dropped, sends_requests))
    }

    /// Ends the outermost scope, and with it the work in every other.
    pub(super) fn end(&self) -> State {
        self.shared.has_ended.store(true, SeqCst);
        self.shared.sender.end();
        self.end_scope()
    }

    /// Makes further work in this scope fail, and returns the state that decides its outcome.
    pub(super) fn end_scope(&self) -> State {
        lock(&self.scope.state).take().unwrap_or_default()
    }

    pub(super) fn with_state<T>(&self, change: impl FnOnce(&mut State) -> T) -> Result<T, Error> {
        match &mut *lock(&self.scope.state) {
            Some(state) if !self.shared.has_ended.load(SeqCst) => Ok(change(state)),
            _ => Err(Error::TransactionEnded),
        }
    }
}

fn is_aborted(error: &Error) -> bool {
    error.code() == Some(&SqlState::IN_FAILED_SQL_TRANSACTION)
}
