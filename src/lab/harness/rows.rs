//! The table `lab_rows`, in which experiments insert tagged rows to see which writes are committed.

use anyhow::Result;
use task_postgres::Database;

use super::Lab;

impl Lab {
    /// Like [`database`](Self::database), with the table `lab_rows` present and empty.
    pub async fn database_with_table(&self) -> Result<Database> {
        let table = format!("{}.lab_rows", self.connections()?.schema);
        let sql =
            format!("create unlogged table if not exists {table} (tag text); delete from {table}");
        self.monitor()?.batch_execute(&sql).await?;
        self.database()
    }

    /// `committed` or `absent`, as a connection outside the pool sees the row with this tag.
    pub async fn row_state(&self, tag: &str) -> Result<&'static str> {
        let rows = self
            .monitor()?
            .query("select from lab_rows where tag = $1", &[&tag])
            .await?;
        Ok(if rows.is_empty() {
            "absent"
        } else {
            "committed"
        })
    }
}

/// Inserts a row, in the current transaction if there is one.
pub async fn insert_row(db: &Database, tag: &str) -> Result<()> {
    db.execute("insert into lab_rows values ($1)", &[&tag])
        .await?;
    Ok(())
}
