//! A connection's prepared statements.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};

use tokio_postgres::Statement;

const CAPACITY: usize = 256;

/// Counts the changes of the schema that one pool knows of.
pub(super) type SchemaVersion = Arc<AtomicU64>;

/// A prepared statement, and what its earlier runs were like.
pub(crate) struct CachedStatement {
    pub(super) statement: Statement,
    /// It has returned more than the driver may buffer. See `Connection::prepare`.
    pub(super) had_large_result: AtomicBool,
    /// It has been the last statement of a transaction.
    pub ended_transaction: AtomicBool,
    /// Another statement has followed it in a transaction.
    pub was_followed: AtomicBool,
}

/// One connection's prepared statements, by the schemas on the search path and then by SQL text.
///
/// The server fixes a statement's parameter types when it prepares it. If a name later means
/// another table, values are silently converted through the old type. That is why the schemas are
/// part of the key, and why any known change to a schema empties the cache.
pub(super) struct StatementCache {
    by_schemas: HashMap<String, HashMap<String, Arc<CachedStatement>>>,
    len: usize,
    pool_version: SchemaVersion,
    cached_version: u64,
    /// This lease has changed the schema, and a rollback may yet change it back.
    is_changing_schema: bool,
}

impl CachedStatement {
    pub(super) fn new(statement: Statement) -> Arc<Self> {
        Arc::new(Self {
            statement,
            had_large_result: AtomicBool::new(false),
            ended_transaction: AtomicBool::new(false),
            was_followed: AtomicBool::new(false),
        })
    }
}

impl StatementCache {
    pub fn new(pool_version: &SchemaVersion) -> Self {
        Self {
            by_schemas: HashMap::new(),
            len: 0,
            pool_version: Arc::clone(pool_version),
            cached_version: 0,
            is_changing_schema: false,
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn get(&mut self, schemas: &str, sql: &str) -> Option<Arc<CachedStatement>> {
        let version = self.pool_version.load(SeqCst);
        if self.cached_version != version || self.is_changing_schema {
            self.cached_version = version;
            self.clear();
        }
        self.by_schemas.get(schemas)?.get(sql).cloned()
    }

    /// A full cache is simply emptied. That costs a hot statement one more prepare for every 256
    /// new ones, which is too little to justify tracking the least recently used.
    pub fn insert(&mut self, schemas: &str, sql: &str, entry: Arc<CachedStatement>) {
        if self.len >= CAPACITY {
            self.clear();
        }
        let by_sql = self.by_schemas.entry(schemas.to_owned()).or_default();
        self.len += usize::from(by_sql.insert(sql.to_owned(), entry).is_none());
    }

    pub fn remove(&mut self, sql: &str) {
        self.by_schemas.retain(|_, by_sql| {
            self.len -= usize::from(by_sql.remove(sql).is_some());
            !by_sql.is_empty()
        });
    }

    fn clear(&mut self) {
        self.by_schemas.clear();
        self.len = 0;
    }

    pub fn note_schema_change(&mut self) {
        self.is_changing_schema = true;
    }

    /// Call once the change is committed or rolled back.
    pub fn publish_schema_change(&mut self) {
        if std::mem::take(&mut self.is_changing_schema) {
            self.empty_every_cache();
        }
    }

    pub fn empty_every_cache(&self) {
        self.pool_version.fetch_add(1, SeqCst);
    }
}
