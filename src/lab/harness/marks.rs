//! A table in which experiments leave marks, to see whose writes last.

use anyhow::Result;
use task_postgres::{Database, Error};

use super::Lab;

impl Lab {
    /// The counted pool, with the table `marks` empty.
    pub async fn database_with_marks(&self) -> Result<Database> {
        let marks = format!("{}.marks", self.connections()?.schema);
        let sql =
            format!("create unlogged table if not exists {marks} (tag text); delete from {marks}");
        self.witness()?.batch_execute(&sql).await?;
        self.database()
    }

    /// Whether the server, asked from outside the pool, has this mark.
    pub async fn marked(&self, tag: &str) -> Result<&'static str> {
        let rows = self
            .witness()?
            .query("select from marks where tag = $1", &[&tag])
            .await?;
        Ok(if rows.is_empty() {
            "absent"
        } else {
            "committed"
        })
    }
}

pub async fn mark(db: Database, tag: &'static str) -> Result<(), Error> {
    db.execute("insert into marks values ($1)", &[&tag])
        .await
        .map(drop)
}

/// Runs `body` in a transaction, and rolls it back.
pub async fn rolled_back(db: &Database, body: impl Future<Output = Result<()>>) -> Result<()> {
    let doomed = async {
        body.await?;
        Ok(db.set_rollback_only()?)
    };
    db.transaction(doomed)
        .await
        .or_else(|error: anyhow::Error| match error.downcast_ref() {
            Some(Error::RollbackOnly(_)) => Ok(()),
            _ => Err(error),
        })
}

/// The server's id for the transaction that this statement runs in.
pub async fn transaction_id(db: &Database) -> Result<String> {
    Ok(db
        .query_one("select pg_current_xact_id()::text", &[])
        .await?
        .get(0))
}
