//! Answers that are worked out once.

use std::cell::RefCell;
use std::hash::Hash;

use rustc_hash::FxHashMap;

pub struct Memo<K, V>(RefCell<FxHashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Copy + Eq + Hash, V: Clone + Default> Memo<K, V> {
    /// If `work` asks for the same key again, as it can in recursive code, it gets the default.
    pub fn get(&self, key: K, work: impl FnOnce() -> V) -> V {
        if let Some(known) = self.0.borrow().get(&key) {
            return known.clone();
        }
        self.0.borrow_mut().insert(key, V::default());
        let found = work();
        self.0.borrow_mut().insert(key, found.clone());
        found
    }
}
