//! When a connection forgets its prepared statements.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
};

use deadpool_postgres::StatementCache;

const CAPACITY: usize = 256;

/// Counts the leases of one pool that changed the schema.
pub(super) type SchemaVersion = Arc<AtomicU64>;

/// A stale statement fails, and takes its transaction with it, so a known change empties the cache.
pub(super) struct CachePolicy {
    pool_version: SchemaVersion,
    cached_version: AtomicU64,
    /// This lease has changed the schema, and a rollback may yet change it back.
    is_changing_schema: AtomicBool,
}

impl CachePolicy {
    pub fn new(pool_version: &SchemaVersion) -> Self {
        Self {
            pool_version: Arc::clone(pool_version),
            cached_version: AtomicU64::new(0),
            is_changing_schema: AtomicBool::new(false),
        }
    }

    /// Call before using the cache. Emptying a full one costs a hot statement one more prepare for
    /// every 256 new ones, which is too little to keep an order of use for.
    pub fn trim(&self, cache: &StatementCache) {
        let version = self.pool_version.load(SeqCst);
        let is_stale = self.cached_version.swap(version, SeqCst) != version;
        if is_stale || self.is_changing_schema.load(SeqCst) || cache.size() >= CAPACITY {
            cache.clear();
        }
    }

    pub fn note_schema_change(&self) {
        self.is_changing_schema.store(true, SeqCst);
    }

    /// Call once the change is committed or rolled back.
    pub fn publish_schema_change(&self) {
        if self.is_changing_schema.swap(false, SeqCst) {
            self.pool_version.fetch_add(1, SeqCst);
        }
    }
}
