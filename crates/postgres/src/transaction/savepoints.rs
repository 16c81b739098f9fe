//! Mirrors the server's stack of the savepoints that a body's own SQL has made.

use crate::error::Error;
use crate::sql::SavepointCommand;

/// How the savepoints of nested transactions are named.
pub(super) const RESERVED_PREFIX: &str = "task_postgres_nested_";

/// The numbers of hooks and of overlaps when a savepoint was made.
#[derive(Default, Clone, Copy)]
pub(super) struct Mark {
    pub hooks: usize,
    pub overlaps: u64,
}

/// Oldest first. A name may repeat, and then means the latest.
#[derive(Default, Clone)]
pub(super) struct Savepoints(Vec<(String, Mark)>);

impl Savepoints {
    /// Refuses commands that would end or hide the savepoint of the nested transaction they are in.
    pub fn check_nested(&self, commands: &[(usize, SavepointCommand)]) -> Result<(), Error> {
        // Only a script can depend on what its own commands do, so only it needs a copy to try on.
        let mut trial = (commands.len() > 1).then(|| self.clone());
        for (_, command) in commands {
            let known = &trial.as_ref().unwrap_or(self).0;
            let is_allowed = match command {
                SavepointCommand::Create(name) => !name.starts_with(RESERVED_PREFIX),
                SavepointCommand::Release(name) | SavepointCommand::RollBack(name) => {
                    known.iter().rev().any(|(known, _)| known == name)
                }
            };
            if !is_allowed {
                return Err(Error::Unsupported(
                    "inside Database::nested, SQL may name only savepoints that it made there, \
                     and none that starts with task_postgres_nested_",
                ));
            }
            if let Some(trial) = &mut trial {
                trial.apply(command, Mark::default());
            }
        }
        Ok(())
    }

    /// Applies a command that the server has carried out, and returns the mark of the savepoint
    /// that it named.
    pub fn apply(&mut self, command: &SavepointCommand, now: Mark) -> Option<Mark> {
        let (name, is_kept) = match command {
            SavepointCommand::Create(name) => {
                self.0.push((name.clone(), now));
                return Some(now);
            }
            SavepointCommand::Release(name) => (name, false),
            SavepointCommand::RollBack(name) => (name, true),
        };
        let index = self.0.iter().rposition(|(known, _)| known == name)?;
        let mark = self.0[index].1;
        self.0.truncate(index + usize::from(is_kept));
        Some(mark)
    }
}
