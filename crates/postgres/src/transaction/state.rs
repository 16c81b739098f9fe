//! What has happened in a scope so far, which decides whether its work is kept.

use std::panic::Location;

use futures_util::future::BoxFuture;
use tokio::sync::watch;
use tokio_postgres::error::SqlState;

use super::savepoints::{Mark, Savepoints};
use crate::error::{Doom, Error};
use crate::sql::SavepointCommand;

pub(super) type Hook = BoxFuture<'static, ()>;

#[derive(Default)]
pub(super) struct State {
    /// Statements, copies, and joined and nested transactions that are under way.
    pub participants: usize,
    /// How often one branch has started work while another was at work too. If this grows between a
    /// savepoint and its `ROLLBACK TO`, the rollback may undo another branch's statements.
    pub overlaps: u64,
    pub rollback_only: Option<&'static Location<'static>>,
    /// The first reason why the transaction can no longer commit.
    pub doom: Option<Doom>,
    /// A statement went unanswered, and any other would only queue behind it.
    pub is_stuck: bool,
    /// The latest failed statement. It dooms nothing, as `ROLLBACK TO` may yet repair it.
    pub failure: Option<Doom>,
    /// The server may have aborted or ended the transaction, so the commit has to check. Only an
    /// error or a script can do that.
    pub may_have_ended: bool,
    /// The first serialization failure or deadlock, after which the whole transaction may be retried.
    pub conflict: Option<Doom>,
    pub is_copying: bool,
    /// Each fetch of a row stream holds a receiver for as long as it runs, and stops at a message.
    pub fetches: Option<watch::Sender<()>>,
    pub savepoints: Savepoints,
    pub hooks: Vec<Hook>,
}

impl State {
    /// The error for `doom`. If a statement failed too, the error carries that statement's
    /// SQLSTATE, because a retry loop decides by it.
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

    /// Why the work must be undone although its body returned `Ok`, if it must.
    pub fn rollback_reason(&self) -> Option<Error> {
        let doomed = self.doom.clone().map(|doom| self.doomed_by(doom));
        doomed.or(self.rollback_only.map(Error::RollbackOnly))
    }

    pub fn check_not_stuck(&self) -> Result<(), Error> {
        match &self.doom {
            Some(doom) if self.is_stuck => Err(self.doomed_by(doom.clone())),
            _ => Ok(()),
        }
    }

    /// Records a request's error, and returns the error to report.
    pub fn note_failure(&mut self, error: Error) -> Error {
        match error.code() {
            // The client refused a value: it was never sent, and aborted nothing.
            None => {}
            // This only says that an earlier statement failed, so report that failure instead.
            Some(&SqlState::IN_FAILED_SQL_TRANSACTION) => {
                return self.failure.clone().map_or(error, Error::Doomed);
            }
            Some(_) => {
                self.may_have_ended = true;
                self.failure = Some(error.to_doom());
                if error.is_conflict() {
                    self.conflict.get_or_insert_with(|| error.to_doom());
                }
            }
        }
        error
    }

    /// Takes over from a nested scope that has ended what no savepoint can contain: work that is
    /// still under way, and a conflict.
    pub fn inherit(&mut self, nested: &Self) {
        self.participants += nested.participants;
        if let Some(conflict) = &nested.conflict {
            self.failure = Some(conflict.clone());
            self.conflict.get_or_insert_with(|| conflict.clone());
        }
    }

    /// Counts an overlap if another branch is at work. The `depth` joined transactions around this
    /// body are participants themselves, so only a participant beyond those is another branch's.
    pub fn note_work(&mut self, depth: usize) {
        self.overlaps += u64::from(self.participants > depth);
    }

    /// Records a savepoint command that the server has carried out. `overlaps` is the count from
    /// when it was sent. Returns the hooks that a `ROLLBACK TO` discards, or dooms the transaction
    /// if the rollback may have undone another branch's work.
    pub fn apply_savepoint(
        &mut self,
        command: &SavepointCommand,
        overlaps: u64,
        caller: &'static Location<'static>,
    ) -> Result<Vec<Hook>, Doom> {
        let hooks = self.hooks.len();
        let mark = self.savepoints.apply(command, Mark { hooks, overlaps });
        if !matches!(command, SavepointCommand::RollBack(_)) {
            return Ok(Vec::new());
        }
        // `ROLLBACK TO` repairs a failed statement. But a serialization failure or a deadlock
        // (class 40) is kept, because the caller has to see it and retry the whole transaction.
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
