use std::{
    future::poll_fn,
    mem,
    panic::Location,
    pin::pin,
    sync::{Arc, Mutex, OnceLock},
};

use futures_util::future::BoxFuture;

use super::{
    savepoints::{Mark, Savepoints},
    sender::Sender,
    turns::Turns,
};
use crate::{
    Doom, Error, SqlState, TransactionOptions,
    pool::{Connection, lock},
    sql::{Effects, Kind, Reply, Request, Savepoint},
};

type Hook = BoxFuture<'static, ()>;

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
    sender: Sender,
    /// Set by the first savepoint.
    turns: OnceLock<Arc<Turns>>,
    /// `None` once the body has ended: the connection may then be somebody else's.
    state: Mutex<Option<State>>,
}

#[derive(Default)]
pub(super) struct State {
    /// Statements and joined transactions that are under way.
    pub participants: usize,
    /// How often work has begun while another branch's was under way, or in another's turn.
    overlaps: u64,
    pub rollback_only: Option<&'static Location<'static>>,
    pub doom: Option<Doom>,
    /// A statement went unanswered, and any other would only queue behind it.
    is_stuck: bool,
    /// The latest failed statement. It dooms nothing, as `ROLLBACK TO` may yet repair it.
    pub failure: Option<Doom>,
    /// Only an error or a script can abort or end the transaction on the server.
    pub may_have_ended: bool,
    savepoints: Savepoints,
    pub hooks: Vec<Hook>,
}

/// A statement or a joined transaction. Unless it finishes, it dooms the transaction.
pub(super) struct Participant<'a> {
    shared: &'a Shared,
    doom: Option<Doom>,
    is_statement: bool,
}

impl Transaction {
    pub(super) fn new(connection: Arc<Connection>, options: TransactionOptions) -> Self {
        let shared = Arc::new(Shared {
            options,
            sender: Sender::new(connection, options),
            turns: OnceLock::new(),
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

    /// Runs the outermost body.
    pub(super) async fn watch<F: Future>(&self, body: F) -> F::Output {
        let mut body = pin!(body);
        poll_fn(|cx| match self.shared.turns.get() {
            Some(turns) => turns.poll_body(body.as_mut(), cx),
            None => body.as_mut().poll(cx),
        })
        .await
    }

    fn note_turn(&self) -> Result<(), Error> {
        match self.shared.turns.get() {
            Some(turns) if turns.begin_work() => self.with_state(|state| state.overlaps += 1),
            _ => Ok(()),
        }
    }

    pub fn after_commit(&self, hook: Hook) -> Result<(), Error> {
        self.note_turn()?;
        self.with_state(|state| {
            state.note_work(self.depth);
            state.hooks.push(hook);
        })
    }

    pub async fn send(&self, request: &Request<'_>) -> Result<Reply, Error> {
        let sender = &self.shared.sender;
        let standard_strings = sender.connection.has_standard_strings();
        self.note_turn()?;
        let (effects, overlaps) = self.admit(request, standard_strings)?;
        if !effects.savepoints.is_empty() {
            self.shared.turns.get_or_init(Turns::new);
        }
        let statement = self.enter(Doom::StatementDropped(request.caller), true)?;
        let mut completed = 0;
        let mut outcome = {
            let mut send = pin!(sender.send(request, &effects, &mut completed));
            poll_fn(|cx| match self.shared.turns.get() {
                Some(turns) => turns.poll_statement(send.as_mut(), cx),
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
                self.with_state(|state| state.follow(command, overlaps, request.caller))?;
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
        let is_aftermath = error.code() == Some(&SqlState::IN_FAILED_SQL_TRANSACTION);
        // Recorded while the statement still counts as under way, so that no commit slips between.
        // A value that the client refused never reached the server, so it aborted nothing.
        if error.code().is_some() {
            self.with_state(|state| {
                if !is_aftermath {
                    state.failure = Some(error.as_doom());
                }
                state.may_have_ended = true;
            })?;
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

    /// Reads the request's SQL, and refuses what may not be sent. Also returns the overlaps so far.
    fn admit(
        &self,
        request: &Request<'_>,
        standard_strings: bool,
    ) -> Result<(Effects, u64), Error> {
        let effects = Effects::of(request.sql, standard_strings);
        self.with_state(|state| {
            // Another branch, or a failure, may be changing how the server reads a backslash.
            let is_unsure = state.participants > self.depth || state.failure.is_some();
            let might_control = is_unsure
                && request.kind == Kind::Batch
                && Effects::of(request.sql, !standard_strings).controls_transaction;
            if effects.controls_transaction || might_control {
                state
                    .doom
                    .get_or_insert(Error::TransactionControl.as_doom());
                return Err(Error::TransactionControl);
            }
            if let Some(reason) = effects.unsupported {
                return Err(Error::Unsupported(reason));
            }
            state.may_have_ended |= request.kind == Kind::Batch;
            match &state.doom {
                Some(doom) if state.is_stuck => Err(state.doomed_by(doom.clone())),
                _ => Ok((effects, state.overlaps)),
            }
        })?
    }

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

    /// Shuts out all further work, and hands over what decides between commit and rollback.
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

impl State {
    /// The error for `doom`. It takes on the code of a statement that failed as well, because that
    /// is what a retry loop looks at.
    pub fn doomed_by(&self, doom: Doom) -> Error {
        Error::Doomed(match &self.failure {
            Some(Doom::StatementFailed { code, message }) if doom.code().is_none() => {
                Doom::StatementFailed {
                    code: code.clone(),
                    message: format!("{message}; also, {doom}"),
                }
            }
            _ => doom,
        })
    }

    /// A body at `depth` has that many joined transactions around it. Any further participant
    /// belongs to another branch.
    fn note_work(&mut self, depth: usize) {
        self.overlaps += u64::from(self.participants > depth);
    }

    /// Follows a savepoint command that was sent when there had been that many `overlaps`. Returns
    /// the hooks that it undid, or dooms the transaction if it may have undone another branch's work.
    fn follow(
        &mut self,
        command: &Savepoint,
        overlaps: u64,
        caller: &'static Location<'static>,
    ) -> Result<Vec<Hook>, Doom> {
        let hooks = self.hooks.len();
        let mark = self.savepoints.apply(command, Mark { hooks, overlaps });
        if !matches!(command, Savepoint::RollBack(_)) {
            return Ok(Vec::new());
        }
        // A conflict stays on record: the remedy for it is to run the whole transaction again.
        self.failure.take_if(|failure| {
            !failure
                .code()
                .is_some_and(|code| code.code().starts_with("40"))
        });
        match mark {
            Some(mark) if mark.overlaps == self.overlaps => Ok(self.hooks.split_off(mark.hooks)),
            _ => {
                self.doom.get_or_insert(Doom::ConcurrentRollback(caller));
                Err(Doom::ConcurrentRollback(caller))
            }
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
