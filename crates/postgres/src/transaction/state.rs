//! What has happened in a transaction so far, which decides whether it may commit.

use std::panic::Location;

use futures_util::future::BoxFuture;

use super::savepoints::{Mark, Savepoints};
use crate::error::{Doom, Error};
use crate::sql::SavepointCommand;

pub(super) type Hook = BoxFuture<'static, ()>;

#[derive(Default)]
pub(super) struct State {
    /// Statements and joined transactions that are under way.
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
    savepoints: Savepoints,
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
