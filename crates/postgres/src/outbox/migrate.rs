//! Creates the outbox's tables, or brings them up to date.

use std::time::Duration;

use tokio_postgres::error::SqlState;

use crate::database::Database;
use crate::error::Error;
use crate::transaction_options::{Isolation, TransactionOptions};

/// Version N is made by the Nth script. A released script never changes.
const MIGRATIONS: [&str; 2] = [
    include_str!("migrations/1.sql"),
    include_str!("migrations/2.sql"),
];
const LATEST: i32 = MIGRATIONS.len() as i32;

/// "outbox", as the key of an advisory lock.
const LOCK: i64 = 0x6f75_7462_6f78;

/// While a migration waits for the table, every producer waits behind it. So it gives up after a
/// second, lets them through for another, and tries again.
const LOCK_WAIT: Duration = Duration::from_secs(1);
const MAX_TRIES: u32 = 30;

/// Switches to the table's owner, so that the objects which a migration adds belong to that role
/// even when an administrator runs it.
const BECOME_OWNER: &str = "\
    SELECT set_config('search_path', quote_ident(current_schema()), true),
        set_config('role', pg_get_userbyid(relowner), true)
    FROM pg_class WHERE oid = 'task_outbox'::regclass
        AND has_schema_privilege(relowner, relnamespace, 'CREATE')";

/// Returns the table's schema, quoted for SQL.
pub(super) async fn run(db: &Database) -> Result<String, Error> {
    // Read committed, so that whoever waited for the lock sees what its holder did.
    let options = TransactionOptions::new()
        .independent()
        .isolation(Isolation::ReadCommitted);
    for _ in 1..MAX_TRIES {
        match db.transaction_with(options, migrate(db)).await {
            Err(error) if error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) => {
                tokio::time::sleep(LOCK_WAIT).await;
            }
            outcome => return outcome,
        }
    }
    db.transaction_with(options, migrate(db)).await
}

async fn migrate(db: &Database) -> Result<String, Error> {
    db.execute("SELECT pg_advisory_xact_lock($1)", &[&LOCK])
        .await?;
    let found = version(db).await?;
    if found > LATEST {
        return Err(Error::NewerOutbox {
            found,
            supported: LATEST,
        });
    }
    if (1..LATEST).contains(&found) {
        let wait = LOCK_WAIT.as_millis();
        let lock = format!("SET LOCAL lock_timeout = {wait}; LOCK task_outbox; {BECOME_OWNER}");
        db.batch_execute(&lock).await?;
    }
    for (version, script) in (1..)
        .zip(MIGRATIONS)
        .filter(|(version, _)| *version > found)
    {
        db.batch_execute(script).await?;
        db.execute("INSERT INTO task_outbox_version VALUES ($1)", &[&version])
            .await?;
    }
    let schema = "SELECT quote_ident(current_schema())";
    Ok(db.query_one(schema, &[]).await?.get(0))
}

/// Only reads, so that a role which may not create tables can open an outbox that is up to date.
async fn version(db: &Database) -> Result<i32, Error> {
    let exists = "SELECT FROM pg_class WHERE relname = 'task_outbox_version' \
                  AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())";
    if db.query(exists, &[]).await?.is_empty() {
        return Ok(0);
    }
    let latest = "SELECT coalesce(max(version), 0) FROM task_outbox_version";
    Ok(db.query_one(latest, &[]).await?.get(0))
}
