//! What a connection asks about its session, and how it resets it for the next borrower.

use std::collections::BTreeSet;

use futures_util::future::try_join;
use tokio_postgres::{Client, Error, SimpleQueryMessage, Statement};

use super::io_task::IoTask;

/// What `DISCARD ALL` does, except that it keeps prepared statements, and leaves advisory locks to
/// [`FINISH_RESET`]. Settings return to the connection string's values. They are reset first,
/// because a `statement_timeout` that the borrower set could cancel the rest.
const RESET: &str = "RESET ALL; SET SESSION AUTHORIZATION DEFAULT; RESET ROLE; CLOSE ALL; \
                     UNLISTEN *; DISCARD TEMP; DISCARD SEQUENCES";

/// Frees advisory locks, and counts the prepared statements. It fails if the borrower left one made
/// with `PREPARE`. Plain SQL cannot raise an error, so it does that by reading an unknown setting.
const FINISH_RESET: &str = "SELECT pg_catalog.pg_advisory_unlock_all(), pg_catalog.count(CASE \
    WHEN from_sql THEN pg_catalog.current_setting('PREPARE outlived its lease: ' || name) ELSE '' END) \
    FROM pg_catalog.pg_prepared_statement()";

/// The schemas in which names are looked up, or null if a temporary object may hide any of them.
const SCHEMAS: &str = "SELECT CASE WHEN pg_catalog.pg_my_temp_schema() = 0 OR NOT EXISTS ( \
    SELECT FROM pg_catalog.pg_depend WHERE refobjid = pg_catalog.pg_my_temp_schema() \
    AND refclassid = 'pg_catalog.pg_namespace'::pg_catalog.regclass) \
    THEN pg_catalog.current_schemas(false)::pg_catalog.text END";

/// [`SCHEMAS`] where not every role may read `pg_depend`. It is null from the session's first
/// temporary object on, which only costs speed.
const SCHEMAS_WITHOUT_CATALOG: &str = "SELECT CASE WHEN pg_catalog.pg_my_temp_schema() = 0 \
    THEN pg_catalog.current_schemas(false)::pg_catalog.text END";

/// The schemas of a new session, and whether any role that it takes on can run [`SCHEMAS`].
const AT_START: &str = "SELECT pg_catalog.current_schemas(false)::pg_catalog.text, \
    pg_catalog.has_table_privilege('public', 'pg_catalog.pg_depend', 'SELECT')";

/// The settings that were changed with `SET` before we sent anything, each with the `set_config`
/// call that would restore it.
const ALREADY_SET: &str = "SELECT name, \
    pg_catalog.format('pg_catalog.set_config(%L, %L, false)', name, setting) \
    FROM pg_catalog.pg_show_all_settings() WHERE source = 'session'";

pub(super) enum Session {
    /// The connection has a session to itself.
    Direct {
        finish_reset: Statement,
        schemas: Statement,
    },
    /// A pooler, such as PgBouncer, may give each transaction another session.
    BehindPooler {
        reset: String,
        schemas: &'static str,
    },
}

impl Session {
    /// Finds out whether a pooler is in between, and returns the schemas with which every lease
    /// starts.
    ///
    /// A pooler applies the connection string's settings with `SET`, where a server takes them at
    /// login. The pool's connections always have such a setting, their application name, so that
    /// reveals a pooler. `RESET ALL` would undo those settings and the pooler would not restore
    /// them, so the reset sets them again.
    pub async fn open(client: &Client, io: &IoTask) -> Result<(Self, String), Error> {
        let at_start = client.query_typed_one(AT_START, &[]);
        let (settings, at_start) = try_join(client.simple_query(ALREADY_SET), at_start).await?;
        let (initial, may_read_catalog) = (at_start.try_get(0)?, at_start.try_get(1)?);
        let schemas = if may_read_catalog {
            SCHEMAS
        } else {
            SCHEMAS_WITHOUT_CATALOG
        };
        // A pooler tracks only the settings that the server reports. Any other did not come from
        // our connection string, and must not be restored.
        let calls = Vec::from_iter(settings.iter().filter_map(|message| match message {
            SimpleQueryMessage::Row(row) => io.parameter(row.get(0)?).and(row.get(1)),
            _ => None,
        }));
        let session = if calls.is_empty() {
            let both = try_join(client.prepare(FINISH_RESET), client.prepare(schemas));
            let (finish_reset, schemas) = both.await?;
            Self::Direct {
                finish_reset,
                schemas,
            }
        } else {
            // If this fails, its transaction stays open. The pooler then lends the session to
            // nobody else, and ends it when we close the connection.
            let reset = format!(
                "START TRANSACTION ISOLATION LEVEL READ COMMITTED; {RESET}; SELECT {}; \
                 {FINISH_RESET}; END",
                calls.join(", ")
            );
            Self::BehindPooler { reset, schemas }
        };
        Ok((session, initial))
    }

    /// Sends the whole reset when first polled, and `then` with it. False if the server has fewer
    /// prepared statements than the `cached` ones and our own two, which means that the borrower
    /// deallocated some.
    pub async fn reset(
        &self,
        client: &Client,
        cached: usize,
        then: BTreeSet<String>,
    ) -> Result<bool, Error> {
        let script = |reset: &str| {
            then.iter()
                .fold(reset.to_owned(), |script, next| script + "; " + next)
        };
        match self {
            Self::Direct { finish_reset, .. } => {
                let (reset, finish) = (script(RESET), client.query_one(finish_reset, &[]));
                let ((), row) = try_join(client.batch_execute(&reset), finish).await?;
                Ok(row.try_get::<_, i64>(1)? >= cached as i64 + 2)
            }
            Self::BehindPooler { reset, .. } => {
                client.batch_execute(&script(reset)).await.map(|()| true)
            }
        }
    }

    pub async fn schemas(&self, client: &Client) -> Result<Option<String>, Error> {
        let row = match self {
            Self::Direct { schemas, .. } => client.query_one(schemas, &[]).await?,
            Self::BehindPooler { schemas, .. } => client.query_typed_one(schemas, &[]).await?,
        };
        row.try_get(0)
    }
}
