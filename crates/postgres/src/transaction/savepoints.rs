//! Mirrors the server's stack of the savepoints that a body's own SQL has made.

use crate::sql::SavepointCommand;

/// The numbers of hooks and of overlaps when a savepoint was made.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub hooks: usize,
    pub overlaps: u64,
}

/// Oldest first. A name may repeat, and then means the latest.
#[derive(Default)]
pub(super) struct Savepoints(Vec<(String, Mark)>);

impl Savepoints {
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
