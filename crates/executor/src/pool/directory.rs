//! Finds a pool by its id. A handle needs its pool only to cancel or to look for a deadlock, so it
//! keeps the id. Keeping an `Arc` would cost every task two atomic writes.

use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock, Weak};

use super::Pool;

static POOLS: RwLock<BTreeMap<PoolId, Weak<Pool>>> = RwLock::new(BTreeMap::new());

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PoolId(pub(crate) u32);

impl PoolId {
    /// `None` once the pool has been dropped. Ids are reused after four billion pools, so an old id
    /// may find another pool. That is harmless, because all the tasks of the old one have ended.
    pub(crate) fn find(self) -> Option<Arc<Pool>> {
        POOLS
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&self)?
            .upgrade()
    }
}

pub(super) fn live_pools() -> Vec<Arc<Pool>> {
    let pools = POOLS.read().unwrap_or_else(PoisonError::into_inner);
    pools.values().filter_map(Weak::upgrade).collect()
}

/// Makes a pool with an id that no live pool has, and adds it to the directory.
pub(super) fn register(new: impl FnOnce(PoolId) -> Pool) -> Arc<Pool> {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let mut pools = POOLS.write().unwrap_or_else(PoisonError::into_inner);
    loop {
        let id = PoolId(NEXT.fetch_add(1, Relaxed));
        if let Entry::Vacant(entry) = pools.entry(id) {
            let pool = Arc::new(new(id));
            entry.insert(Arc::downgrade(&pool));
            return pool;
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        POOLS
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .remove(&self.id);
    }
}
