//! Creates the outbox's tables, or brings them up to date.

use crate::{Database, Error, Isolation, TransactionOptions};

/// Version N is made by the Nth script. A released script never changes.
const MIGRATIONS: [&str; 1] = [include_str!("migrations/1.sql")];
const LATEST: i32 = MIGRATIONS.len() as i32;

/// "outbox", as the key of an advisory lock.
const LOCK: i64 = 0x6f75_7462_6f78;

pub(super) async fn run(db: &Database) -> Result<(), Error> {
    // Read committed, so that whoever waited for the lock sees what its holder did.
    let options = TransactionOptions::new()
        .independent()
        .isolation(Isolation::ReadCommitted);
    let migrate = async {
        db.execute("SELECT pg_advisory_xact_lock($1)", &[&LOCK])
            .await?;
        let found = version(db).await?;
        if found > LATEST {
            return Err(Error::NewerOutbox {
                found,
                supported: LATEST,
            });
        }
        for (version, script) in (1..)
            .zip(MIGRATIONS)
            .filter(|(version, _)| *version > found)
        {
            db.batch_execute(script).await?;
            db.execute("INSERT INTO task_outbox_version VALUES ($1)", &[&version])
                .await?;
        }
        Ok(())
    };
    db.transaction_with(options, migrate).await
}

/// Only reads, so that a role which may not create tables can open an outbox that is up to date.
async fn version(db: &Database) -> Result<i32, Error> {
    let exists = "SELECT FROM pg_class WHERE relname = 'task_outbox_version' \
                  AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())";
    if db.query(exists, &[]).await?.is_empty() {
        return Ok(0);
    }
    Ok(db
        .query_one(
            "SELECT coalesce(max(version), 0) FROM task_outbox_version",
            &[],
        )
        .await?
        .get(0))
}
