//! Runs a caller's SQL on a connection.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use futures_util::TryStreamExt;
use tokio_postgres::SimpleQueryMessage;
use tokio_postgres::error::SqlState;

use super::{CachedStatement, Connection, conversion};
use crate::error::Error;
use crate::sql::{Effects, Reply, Request, StatementClass};
use crate::sync::lock;

/// Above this many bytes, a result may not fit in what the driver buffers for one request.
const LARGE_RESULT: usize = 2048;

/// What the server says when a table or a type has changed under a prepared statement.
const STALE_CODES: [SqlState; 6] = [
    SqlState::FEATURE_NOT_SUPPORTED,
    SqlState::UNDEFINED_FUNCTION,
    SqlState::AMBIGUOUS_FUNCTION,
    SqlState::DATATYPE_MISMATCH,
    SqlState::CANNOT_COERCE,
    SqlState::INTERNAL_ERROR,
];

/// A statement that is ready to run.
pub(crate) struct Prepared {
    pub cached: Arc<CachedStatement>,
    pub is_cached: bool,
    /// Whether to send its text again, so that the server describes the rows that it returns now.
    is_parsed_again: bool,
}

/// Whether the caller can run the statement again, if the server rejects a cached one as stale.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Restart {
    Possible,
    /// The refusal would abort a transaction that has already done something.
    Impossible,
}

pub(crate) struct StatementFailure {
    pub error: Error,
    /// The statement came from the cache and did not run. Prepared again, it may work.
    pub is_stale: bool,
}

impl From<Error> for StatementFailure {
    fn from(error: Error) -> Self {
        let is_stale = false;
        Self { error, is_stale }
    }
}

impl Connection {
    /// Call before sending SQL with these effects, so that stale prepared statements are not used
    /// again.
    pub fn note_effects(&self, effects: &Effects) {
        if effects.changes_schema || effects.deallocates {
            lock(&self.cache).note_schema_change();
        }
        // This may remove the statements that the driver prepared for itself. Behind a pooler the
        // reset cannot detect that, so the connection is not lent again.
        if effects.deallocates {
            self.retire();
        }
    }

    /// Runs a script, and counts its statements that succeed.
    pub async fn run_script(
        &self,
        request: &Request<'_>,
        completed: &mut usize,
    ) -> Result<(), Error> {
        self.request_within(self.limit(request.timeout), async {
            let mut messages = pin!(self.client.simple_query_raw(request.sql).await?);
            while let Some(message) = messages.try_next().await? {
                *completed +=
                    usize::from(matches!(message, SimpleQueryMessage::CommandComplete(_)));
            }
            Ok(())
        })
        .await
    }

    /// Takes the statement from the cache with no round trip, or else prepares it. If `schemas` is
    /// `None`, the cache is neither read nor filled.
    pub async fn prepare(
        &self,
        request: &Request<'_>,
        class: StatementClass,
        schemas: Option<&str>,
        restart: Restart,
    ) -> Result<Prepared, Error> {
        let (sql, limit) = (request.sql, self.limit(request.timeout));
        let schemas = schemas.filter(|_| class != StatementClass::Indirect);
        // A pooler prepares a statement again on each session, and does not tell us what changed.
        let is_behind_pooler = self.is_behind_pooler();
        let cached = schemas.and_then(|schemas| lock(&self.cache).get(schemas, sql));
        if let Some(cached) = cached.filter(|cached| !self.needs_current_types(cached, request)) {
            let may_change = !cached.statement.columns().is_empty() && !request.has_fixed_columns;
            let is_parsed_again =
                is_behind_pooler || (may_change && restart == Restart::Impossible);
            // When a statement that is parsed again has a column of a new type, the driver looks
            // that type up before it reads the rows. The lookup would wait for ever behind a large
            // unread result, so such a statement is prepared afresh instead.
            if !(is_parsed_again && cached.had_large_result.load(SeqCst)) {
                return Ok(Prepared {
                    cached,
                    is_cached: true,
                    is_parsed_again,
                });
            }
        }
        // A pooler answers a text that it has seen before from its own cache, which may be stale. A
        // random comment makes the text new.
        let unique = is_behind_pooler.then(|| format!("{sql}\n-- {:x}", fastrand::u64(..)));
        let work = self.client.prepare(unique.as_deref().unwrap_or(sql));
        let cached = CachedStatement::new(self.request_within(limit, work).await?);
        if let Some(schemas) = schemas {
            lock(&self.cache).insert(schemas, sql, Arc::clone(&cached));
        }
        Ok(Prepared {
            cached,
            is_cached: false,
            is_parsed_again: is_behind_pooler,
        })
    }

    /// Whether a parameter could be stored wrongly if its cached type were out of date.
    fn needs_current_types(&self, cached: &CachedStatement, request: &Request<'_>) -> bool {
        let is_utc = || {
            let zone = self.io.parameter("TimeZone");
            matches!(zone.as_deref(), Some("UTC" | "Etc/UTC" | "GMT"))
        };
        let mut params = request.params.iter().zip(cached.statement.params());
        params.any(|(value, kind)| conversion::may_change(*value, kind, is_utc))
    }

    /// Sends the statement when first polled. Rows past `keep_rows` are read and dropped.
    pub async fn run(
        &self,
        prepared: &Prepared,
        request: &Request<'_>,
        keep_rows: usize,
    ) -> Result<Reply, StatementFailure> {
        let (statement, params) = (&prepared.cached.statement, request.params.iter().copied());
        let mut has_started = false;
        let work = async {
            // A wrong number of parameters goes to `query_raw`, because only that reports it
            // without sending anything.
            let rows = if prepared.is_parsed_again && params.len() == statement.params().len() {
                let typed = params.zip(statement.params().iter().cloned());
                self.client.query_typed_raw(request.sql, typed).await?
            } else {
                self.client.query_raw(statement, params).await?
            };
            has_started = true;
            let mut rows = pin!(rows);
            let (mut reply, mut bytes) = (Reply::default(), 0);
            while let Some(row) = rows.try_next().await? {
                reply.returned += 1;
                bytes += row.raw_size_bytes();
                if reply.rows.len() < keep_rows {
                    reply.rows.push(row);
                }
            }
            reply.affected = rows.rows_affected().unwrap_or(0);
            prepared
                .cached
                .had_large_result
                .fetch_or(bytes > LARGE_RESULT, SeqCst);
            Ok(reply)
        };
        let outcome = self.request_within(self.limit(request.timeout), work).await;
        outcome.map_err(|error| {
            let may_be_stale = prepared.is_cached && !has_started && !error.is_unanswered();
            // With no code, the client found that a value does not suit the cached type.
            let is_stale =
                may_be_stale && error.code().is_none_or(|code| STALE_CODES.contains(code));
            let mut cache = lock(&self.cache);
            cache.remove(request.sql);
            if is_stale && error.code().is_some() {
                cache.empty_every_cache();
            }
            StatementFailure { error, is_stale }
        })
    }
}
