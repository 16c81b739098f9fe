//! Compares what was sent, what the server kept and what arrived.

use std::collections::{HashMap, HashSet};
use std::fmt;

use crate::Sent;
use crate::producer::Outcomes;

pub struct Audit {
    surviving: usize,
    rolled_back: usize,
    /// Commits that the server confirmed and then lost. Their messages may or may not arrive.
    pub lost_by_server: usize,
    undelivered: usize,
    rolled_back_delivered: usize,
    reused_ids: usize,
    pub duplicates: u64,
}

impl Audit {
    pub fn new(
        outcomes: &Outcomes,
        surviving: &HashSet<Sent>,
        arrivals: &HashMap<Sent, u64>,
    ) -> Self {
        let committed = outcomes.committed.iter();
        let not_rolled_back: HashSet<&Sent> = committed.clone().chain(&outcomes.unknown).collect();
        let messages: HashSet<&Sent> = not_rolled_back
            .iter()
            .copied()
            .chain(arrivals.keys())
            .collect();
        let ids: HashSet<i64> = messages.iter().map(|sent| sent.id).collect();
        Self {
            surviving: surviving.len(),
            rolled_back: outcomes.rolled_back,
            lost_by_server: committed.filter(|sent| !surviving.contains(sent)).count(),
            undelivered: surviving
                .iter()
                .filter(|sent| !arrivals.contains_key(sent))
                .count(),
            rolled_back_delivered: arrivals
                .keys()
                .filter(|sent| !not_rolled_back.contains(sent))
                .count(),
            reused_ids: messages.len() - ids.len(),
            duplicates: arrivals.values().map(|times| times - 1).sum(),
        }
    }

    /// Every surviving message arrived, none that rolled back did, and no id had two payloads.
    pub fn guarantees_hold(&self) -> bool {
        (
            self.undelivered,
            self.rolled_back_delivered,
            self.reused_ids,
        ) == (0, 0, 0)
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "surviving={} rolled_back={} lost_by_server={} undelivered={} rolled_back_delivered={} reused_ids={} duplicates={}",
            self.surviving,
            self.rolled_back,
            self.lost_by_server,
            self.undelivered,
            self.rolled_back_delivered,
            self.reused_ids,
            self.duplicates,
        )
    }
}
