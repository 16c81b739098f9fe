//! How branches take turns with a nested transaction or a `COPY`.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedRwLockWriteGuard, RwLockReadGuard};
use tokio::time::timeout;

use super::Transaction;
use super::scope::Participant;
use crate::error::{Doom, Error};

pub(super) type ExclusiveTurn = OwnedRwLockWriteGuard<()>;

impl Transaction {
    /// Waits until no other branch is in a nested transaction.
    pub(super) async fn shared_turn(
        &self,
        limit: Option<Duration>,
    ) -> Result<RwLockReadGuard<'_, ()>, Error> {
        match self.scope.turn.try_read() {
            Ok(turn) => Ok(turn),
            // Boxed to keep the future of every statement small.
            Err(_) => Box::pin(self.wait_for_turn(self.scope.turn.read(), limit)).await,
        }
    }

    /// Registers work that needs the connection to itself, and waits until it has that.
    pub(super) async fn enter_alone(
        &self,
        if_dropped: Doom,
        limit: Option<Duration>,
    ) -> Result<(Participant, ExclusiveTurn), Error> {
        self.note_interleaving()?;
        let waiting = self.enter(if_dropped.clone(), false)?;
        let turn = async {
            // A fetch that has not had its turn yet goes first, as this work may read its stream.
            self.wait_for_fetches().await;
            Arc::clone(&self.scope.turn).write_owned().await
        };
        let turn = self.as_statement(self.wait_for_turn(turn, limit)).await;
        waiting.finish(None);
        let turn = turn?;
        self.with_state(|state| state.check_not_stuck())??;
        Ok((self.enter(if_dropped, true)?, turn))
    }

    /// The branch that has the turn may be waiting for this one, or may not be polled at all. So
    /// the wait ends once a whole statement timeout has passed with no new statement.
    async fn wait_for_turn<T>(
        &self,
        turn: impl Future<Output = T>,
        limit: Option<Duration>,
    ) -> Result<T, Error> {
        // A `COPY` is usually held by the very code that asks, so waiting for it is of no use.
        if self.with_state(|state| state.is_copying)? {
            return Err(Error::CopyInProgress);
        }
        let (sender, mut turn) = (self.sender(), pin!(turn));
        let limit = sender.connection.limit(limit);
        loop {
            let started = sender.started();
            match timeout(limit, turn.as_mut()).await {
                Ok(turn) => return Ok(turn),
                Err(_) if sender.started() == started => return Err(Error::TurnTimedOut(limit)),
                Err(_) => {}
            }
        }
    }
}
