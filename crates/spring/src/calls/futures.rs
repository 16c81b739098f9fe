//! What becomes of a future inside the method that gets it.

use super::outline::{Place, ValueId};

#[derive(Clone, Copy, Default)]
pub struct Fate<'a> {
    /// Something looks at it, or may.
    pub is_read: bool,
    /// The method returns it, or a future that depends on it.
    pub is_returned: bool,
    /// Where a thread blocks until it is done.
    pub waited_at: Option<Place<'a>>,
}

/// How futures move between values: into variables, collections and dependent futures.
#[derive(Default)]
pub struct Flow<'a> {
    fates: Vec<Fate<'a>>,
    /// For each value, those whose futures it holds or depends on.
    sources: Vec<Vec<ValueId>>,
}

impl<'a> Flow<'a> {
    pub fn add_value(&mut self) {
        self.fates.push(Fate::default());
        self.sources.push(Vec::new());
    }

    pub fn connect(&mut self, from: ValueId, to: ValueId) {
        self.sources[to].push(from);
    }

    pub fn read(&mut self, value: ValueId) {
        self.fates[value].is_read = true;
    }

    pub fn give_back(&mut self, value: ValueId) {
        self.read(value);
        self.fates[value].is_returned = true;
    }

    pub fn wait(&mut self, value: ValueId, place: Place<'a>) {
        self.read(value);
        self.fates[value].waited_at.get_or_insert(place);
    }

    /// Passes each value's fate on to its sources. A fate changes at most three times.
    pub fn finish(mut self) -> Vec<Fate<'a>> {
        let mut changed = Vec::from_iter(0..self.fates.len());
        while let Some(value) = changed.pop() {
            let fate = self.fates[value];
            for &source in &self.sources[value] {
                if self.fates[source].absorb(fate) {
                    changed.push(source);
                }
            }
        }
        self.fates
    }
}

impl Fate<'_> {
    /// Returns whether that added anything.
    fn absorb(&mut self, other: Self) -> bool {
        let flags = |fate: &Self| (fate.is_read, fate.is_returned, fate.waited_at.is_some());
        let before = flags(self);
        self.is_read |= other.is_read;
        self.is_returned |= other.is_returned;
        self.waited_at = self.waited_at.or(other.waited_at);
        flags(self) != before
    }
}
