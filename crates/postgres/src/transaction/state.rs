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
    /// How often work has begun while another branch's was under way, or in another's turn.
    pub overlaps: u64,
    pub rollback_only: Option<&'static Location<'static>>,
    pub doom: Option<Doom>,
    /// A statement went unanswered, and any other would only queue behind it.
    pub is_stuck: bool,
    /// The latest failed statement. It dooms nothing, as `ROLLBACK TO` may yet repair it.
    pub failure: Option<Doom>,
    /// Only an error or a script can abort or end the transaction on the server.
    pub may_have_ended: bool,
    savepoints: Savepoints,
    pub hooks: Vec<Hook>,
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
    pub fn note_work(&mut self, depth: usize) {
        self.overlaps += u64::from(self.participants > depth);
    }

    /// Follows a savepoint command that was sent when there had been that many `overlaps`. Returns
    /// the hooks that it undid, or dooms the transaction if it may have undone another branch's work.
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
