//! The part of a transaction that succeeds or fails as one: all of it, or a nested transaction.

use std::sync::{Arc, Mutex};

use tokio::sync::RwLock;

use super::state::State;
use crate::error::Doom;
use crate::sync::lock;

pub(super) struct Scope {
    /// How many nested transactions are open around its work, itself included.
    pub level: usize,
    /// Statements share this lock. A nested transaction or a `COPY` holds it alone, as the first
    /// could undo another branch's statement, and the second occupies the connection.
    pub turn: Arc<RwLock<()>>,
    /// `None` once the body has ended: the connection may then be somebody else's.
    pub state: Mutex<Option<State>>,
}

/// Work in progress in a scope. If it is dropped without [`Participant::finish`], it dooms the scope.
pub(super) struct Participant {
    scope: Arc<Scope>,
    doom: Option<Doom>,
    /// It sends requests of its own, so its doom leaves the connection in an unknown state.
    sends_requests: bool,
}

impl Scope {
    pub fn new(level: usize) -> Arc<Self> {
        Arc::new(Self {
            level,
            turn: Arc::default(),
            state: Mutex::new(Some(State::default())),
        })
    }
}

impl Participant {
    /// The caller has counted it in the scope's state.
    pub fn new(scope: &Arc<Scope>, if_dropped: Doom, sends_requests: bool) -> Self {
        Self {
            scope: Arc::clone(scope),
            doom: Some(if_dropped),
            sends_requests,
        }
    }

    pub fn finish(mut self, doom: Option<Doom>) {
        self.doom = doom;
    }
}

impl Drop for Participant {
    fn drop(&mut self) {
        if let Some(state) = &mut *lock(&self.scope.state) {
            state.participants -= 1;
            if let Some(doom) = self.doom.take() {
                state.is_stuck |= self.sends_requests;
                state.doom.get_or_insert(doom);
            }
        }
    }
}
