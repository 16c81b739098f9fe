//! What a connection asks about its session, and how it resets it for the next borrower.

use std::collections::BTreeSet;

use futures_util::future::{try_join, try_join3};
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error, SimpleQueryMessage, Statement};

use super::io_task::IoTask;
use crate::driver::first_value;

/// What `DISCARD ALL` does, except that it keeps prepared statements, and leaves advisory locks to
/// [`FINISH_RESET`]. Settings return to the connection string's values. They are reset first,
/// because a `statement_timeout` that the borrower set could cancel the rest.
const RESET: &str = "RESET ALL; SET SESSION AUTHORIZATION DEFAULT; RESET ROLE; CLOSE ALL; \
                     UNLISTEN *; DISCARD TEMP; DISCARD SEQUENCES";

/// Frees advisory locks, and counts the prepared statements. It fails if the borrower left one made
/// with `PREPARE`. Plain SQL cannot raise an error, so it does that by reading an unknown setting.
const FINISH_RESET: &str = "SELECT pg_catalog.count(CASE WHEN from_sql \
    THEN pg_catalog.current_setting('PREPARE outlived its lease: ' || name) ELSE '' END), \
    pg_catalog.pg_advisory_unlock_all() FROM pg_catalog.pg_prepared_statement()";

/// The name under which the driver prepared the statement $1.
const STATEMENT_NAME: &str = "SELECT pg_catalog.quote_ident(name) \
    FROM pg_catalog.pg_prepared_statement() WHERE statement = $1";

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
        /// Runs `_finish_reset` by its name, so that one request does it all and nothing is planned.
        reset: String,
        _finish_reset: Statement,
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
            let name = async {
                client
                    .query_typed_one(STATEMENT_NAME, &[(&FINISH_RESET, Type::TEXT)])
                    .await
            };
            let all = try_join3(client.prepare(FINISH_RESET), client.prepare(schemas), name);
            let (_finish_reset, schemas, name) = all.await?;
            Self::Direct {
                reset: format!("{RESET}; EXECUTE {}", name.try_get::<_, &str>(0)?),
                _finish_reset,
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

    /// Sends the whole reset when first polled, and the `NOTIFY` statements with it. False if the
    /// server has fewer prepared statements than the `cached` ones and our own two, which means that
    /// the borrower deallocated some.
    pub async fn reset(
        &self,
        client: &Client,
        cached: usize,
        notifications: BTreeSet<String>,
    ) -> Result<bool, Error> {
        let notify = Vec::from_iter(notifications).join("; ");
        let script = match self {
            Self::Direct { reset, .. } if notify.is_empty() => reset.clone(),
            // First, and in a transaction of their own, so that listeners do not wait for the reset.
            Self::Direct { reset, .. } => format!("BEGIN; {notify}; COMMIT; {reset}"),
            // Last, or their failure would leave the pooler a session that was not reset.
            Self::BehindPooler { reset, .. } => format!("{reset}; {notify}"),
        };
        let answer = client.simple_query(&script).await?;
        let prepared = first_value(&answer).and_then(|count| count.parse().ok());
        Ok(matches!(self, Self::BehindPooler { .. }) || prepared >= Some(cached + 2))
    }

    pub async fn schemas(&self, client: &Client) -> Result<Option<String>, Error> {
        let row = match self {
            Self::Direct { schemas, .. } => client.query_one(schemas, &[]).await?,
            Self::BehindPooler { schemas, .. } => client.query_typed_one(schemas, &[]).await?,
        };
        row.try_get(0)
    }
}
